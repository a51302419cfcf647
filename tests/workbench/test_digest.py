import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.utils import timezone

from core import jobs
from core.models import User
from tests.people import settle
from workbench.digest import schedule_digests
from workbench.models import Digest


class Channel(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()


@pytest.fixture
def channel(admin):
    User.objects.filter(username="owner").update(is_superuser=True)
    with HTTPServer(("127.0.0.1", 0), Channel) as server:
        server.posts, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        admin.open("settings/digest").press("Save", url=f"http://127.0.0.1:{server.server_port}/T0/s3cr3t")
        yield server
        server.shutdown()


def sweep():
    schedule_digests()
    jobs.work()


def test_it_is_sent_once_a_period_while_items_wait_and_holds_none_of_their_words(channel, admin, model):
    admin.start_extracting(name="<!channel> & co")
    sweep()
    assert channel.posts == []
    admin.say("Always use pnpm here.")
    settle()
    sweep()
    sweep()
    [message] = channel.posts
    assert message["text"].startswith("1 item waits") and message["text"].endswith("/p/acme/review")
    assert message["blocks"][1]["text"] == {
        "type": "plain_text",
        "text": "1 from &lt;!channel&gt; &amp; co",
        "emoji": False,
    }
    assert "pnpm" not in json.dumps(message)
    Digest.objects.update(due_at=timezone.now())
    sweep()
    assert len(channel.posts) == 2


@pytest.mark.parametrize("status", [307, 404])
def test_a_failure_is_shown_without_the_address_and_is_not_retried_at_once(channel, admin, status):
    channel.status = status
    admin.nominate(admin.write("Use pnpm."))
    sweep()
    sweep()
    page = admin.page("settings/digest")
    assert len(channel.posts) == 1 and f"answered {status}" in page and "s3cr3t" not in page
    assert "digest could not be sent" in admin.page("overview") and "s3cr3t" not in admin.page("settings/log")
    channel.status = 200
    assert "answered" not in admin.page("settings/digest", {"send": ""})


def test_a_projects_admin_cannot_set_it(admin):
    admin.page("settings/digest", {"url": "nothing", "hours": 24}, 403)


@pytest.mark.parametrize("url", ["nothing", "https://", "http://a..b/", "http://[", "mailto:someone"])
def test_a_bad_address_is_refused_and_stays_in_the_form(channel, admin, url):
    assert admin.open("settings/digest").press("Save", url=url, hours=1).html.find("input", value=url)
    assert Digest.objects.get().hours == 24
