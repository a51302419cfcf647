import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from tests.people import settle
from tests.traces.test_webhooks import deliver

PNPM = "Always use pnpm in this repository."
TABS = "Never indent Python with tabs."
CHAT = {"external_id": "c", "messages": [{"role": "user", "content": PNPM}]}


def upload(person):
    person.page("sources/upload", {"files": SimpleUploadedFile("old.json", json.dumps(CHAT).encode())})


def send(person, written_at=None, **fields):
    message = {"speaker": "human", "text": PNPM, "written_at": written_at}
    person.post("imports", {"conversations": [{"external_id": "c", "messages": [message]}], **fields})


@pytest.mark.parametrize("bring", [upload, send, lambda person: send(person, "9000-01-01T00:00:00Z")])
def test_an_imported_message_with_no_time_waits_for_a_backfill(admin, model, bring):
    goal = admin.start_extracting()
    bring(admin)
    settle()
    [conversation] = admin.list("conversations")
    assert (model.requests, admin.list("runs")) == ([], [])
    assert "imported with no times" in admin.page(f"conversations/{conversation['id']}")
    admin.say(PNPM, "Fine.", TABS, name="c")
    settle()
    assert [found["content"] for found in admin.list("items")] == [TABS]
    admin.post(f"goals/{goal}/backfills")
    settle()
    assert [found["content"] for found in admin.list("items")] == [TABS, PNPM]


@pytest.mark.parametrize(
    "bring",
    [
        lambda person: person.post("conversations", CHAT),
        lambda person: deliver(person.post("webhooks", {"name": "desk"}), CHAT),
        lambda person: send(person, live=True),
        lambda person: send(person, timezone.now().isoformat()),
    ],
    ids=["API", "webhook", "hook", "import with a new time"],
)
def test_a_new_message_is_read_at_once(admin, model, bring):
    admin.start_extracting()
    bring(admin)
    settle()
    assert [found["content"] for found in admin.list("items")] == [PNPM]
