"""A furnished project, and rows in the tables that no page of it needs."""

from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.db.models import Max
from django.utils import timezone

from core import vault
from core.actions.endpoints import save_endpoint
from core.models import Key, SignOn, Token, User
from extraction.actions.backfills import feed_backfills
from knowledge.gaps.actions import note_gap
from memory.actions.deriving import derive_commands
from memory.models import Bookmark
from tests.backup.places import PASSWORD, TOKEN
from tests.furnished import furnish
from tests.memory.agents import proposed, recorded
from tests.people import Person, settle
from tests.recurrence.sittings import Sitting, catch_up
from tests.traces.spans import calls, traces
from traces.models import Message
from workbench.digest import save_digest
from workbench.models import Census, Digest

ODD = "\\N \\. \t\"q' %s é\u0301 数据 🙂 \u2028\u202e\x1b\x7f\ufeff"


def fill(admin, teammate, model):
    furnish(admin, teammate, ODD)
    owner = admin.actor.user
    _add_traces(admin, teammate)
    _add_records(admin, teammate)
    _add_repeats(admin, teammate)
    follower = Person("follower", "owner", "admin")
    follower.post("subscriptions")
    settle()
    admin.patch("policies/team", {"protected_topics": ["force push"]})
    admin.call("put", "retention", {"days": 3650})
    note_gap(teammate.actor, "holiday rota")
    SignOn.objects.create(user=teammate.actor.user, issuer="https://login.example", subject="1")
    admin.post(f"packs/{admin.list('packs')[-1]['id']}/renderings")
    model.script = [{"questions": ["What is the rule?"]}] * 20
    admin.post("datasets")
    settle()
    model.script = []
    admin.call("delete", f"keys/{Key.objects.get(kind='person', user=teammate.actor.user).id}")

    save_endpoint(owner, name="spare", base_url=model.url, model="scripted", api_key="the spare model's key")
    save_digest(admin.actor, "https://chat.example/hook", 24, "http://localhost")
    Digest.objects.update(due_at=timezone.now().replace(year=9000, month=1, day=1))
    numbers = {"z": 1.0, "a": [1, 1e-07, 2**70, 0.1 + 0.2], ODD: None}
    Census.objects.create(project=follower.actor.project, figures=numbers, taken_at=timezone.now(), changes=0)
    # Work that has not begun.
    admin.post(f"goals/{admin.add_goal('Unfinished')}/backfills")
    feed_backfills()
    # The newest messages go, and the bookmark stays past every id that is left.
    doomed = admin.say("Never mention the zanzibar plan.")
    derive_commands()
    admin.post(f"conversations/{doomed}/purge")
    assert Bookmark.objects.get().message_id > Message.objects.aggregate(top=Max("id"))["top"]

    # Few rounds, as every test that opens it checks the password.
    User.objects.filter(id=owner.id).update(password=PBKDF2PasswordHasher().encode(PASSWORD, "s" * 22, 1000))
    Token.objects.filter(digest=vault.digest(admin.token)).update(digest=vault.digest(TOKEN))


def _add_traces(admin, teammate):
    admin.api.post("/v1/traces", traces(calls(["Is it up?", "It is.", f"Thanks.\r\n{ODD}", "Bye."])))
    admin.api.post("/v1/traces", "not OTLP")
    admin.post("webhooks", {"name": "support desk"})
    purged = teammate.say("Always squash before merging.")
    settle()
    admin.decide(next(one["id"] for one in admin.queue() if "squash" in one["title"]))
    admin.post(f"conversations/{purged}/purge")


def _add_records(admin, teammate):
    page = "https://docs.example/deploy"
    teammate.post("resources", {"resources": [{"uri": page, "snapshot": f"Deploy with care. {ODD}"}]})
    proposed(teammate, "Deploy like so.", type="skill", refs=[page], commands=[recorded(teammate, "make")])
    admin.post("tags/details", {"name": "tooling", "description": "What we build with"})
    retired = teammate.write("Build with the old toolchain.")
    admin.decide(teammate.nominate(retired))
    admin.patch(f"items/{retired}", {"status": "archived"})


def _add_repeats(admin, teammate):
    rule = "Always rebase on trunk."
    Sitting(teammate, days_ago=10).corrects(rule).send()
    catch_up(admin)
    promotion = next(one for one in admin.queue() if "rebase" in one["title"])
    admin.decide(promotion["id"])
    Sitting(teammate).asks().calls("search_knowledge", query="rebase").corrects(rule).send()
    catch_up(admin)
    admin.post(f"items/{promotion['item_id']}/dismissals", {"outcome": "served"})
    teammate.post("drafts", {"item_ids": [promotion["item_id"]]})
