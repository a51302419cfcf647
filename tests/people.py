"""Members of a project, acting through the API and the pages in the test's own process."""

from functools import cached_property
from itertools import count

from django.test import Client
from rest_framework.test import APIClient

from core import jobs
from core.access import actor_for_token
from core.actions.tokens import grant_token
from extraction.actions.backfills import feed_backfills
from extraction.actions.scheduling import schedule_idle_conversations
from recurrence.actions.counting import recount_due_items
from review.actions.following import schedule_subscriptions
from review.actions.nominating import nominate_due_items
from tests.tabs import Tab
from workbench.corrections import follow_corrected_conversations

numbers = count(1)


class Person:
    def __init__(self, project, name, role):
        self.token = grant_token(project, name, role)
        self.api = APIClient(headers={"Authorization": f"Bearer {self.token}"})

    @property
    def actor(self):
        return actor_for_token(self.token)

    @cached_property
    def browser(self):
        client = Client(headers={"Accept": "text/html"})
        client.force_login(self.actor.user)
        return client

    def call(self, method, path, body=None, expect=None, **options):
        """The reply's JSON. Any success will do unless `expect` names a status."""
        response = getattr(self.api, method)(f"/api/v1/{path}", body, **options)
        assert response.status_code == expect if expect else response.status_code < 300, response.content
        return response.json() if response.content else None

    def get(self, path, expect=None, **query):
        return self.call("get", path, query, expect)

    def list(self, path, **query):
        return self.get(path, limit=200, **query)["results"]

    def post(self, path, body=None, expect=None, **options):
        return self.call("post", path, body or {}, expect, **options)

    def patch(self, path, body, expect=None):
        return self.call("patch", path, body, expect)

    def page(self, path, form=None, expect=200):
        """The text of a page in the person's project, after posting `form` if there is one."""
        url = f"/p/{self.actor.project.slug}/{path}"
        response = (
            self.browser.get(url, follow=True) if form is None else self.browser.post(url, form, follow=True)
        )
        assert response.status_code == expect
        return response.content.decode()

    def open(self, path):
        """A tab on a page in the person's project."""
        return Tab(self.browser, f"/p/{self.actor.project.slug}/{path}")

    def say(self, *turns, name=None):
        """Sends a conversation whose turns alternate between the person and the agent."""
        messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
        return self.post("conversations", {"external_id": name or f"c{next(numbers)}", "messages": messages})[
            "id"
        ]

    def add_goal(self, name="Rules", **fields):
        return self.post("goals", {"name": name, "instruction": f"Keep {name.lower()}.", **fields})["id"]

    def start_extracting(self, **fields):
        self.patch("settings", {"auto_extract": True})
        return self.add_goal(**fields)

    def write(self, content, title="A rule", **fields):
        return self.post("items", {"title": title, "content": content, **fields})["id"]

    def nominate(self, item_id, tier="team"):
        return self.post(f"items/{item_id}/promotions", {"tier": tier})["id"]

    def decide(self, promotion_id, verdict="approve", expect=None, **fields):
        return self.post(f"promotions/{promotion_id}/verdicts", {"verdict": verdict, **fields}, expect)

    def publish(self, content, title="A rule", **fields):
        """Writes an item and approves it, as a project's only reviewer may."""
        item_id = self.write(content, title, **fields)
        self.decide(self.nominate(item_id))
        return item_id

    def queue(self):
        return self.list("promotions", status="pending")


def settle():
    """Does what the scheduler and a worker would, until only waiting work is left."""
    follow_corrected_conversations()
    schedule_idle_conversations()
    feed_backfills()
    schedule_subscriptions()
    jobs.work()
    feed_backfills()
    nominate_due_items()
    recount_due_items()
