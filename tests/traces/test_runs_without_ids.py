from itertools import permutations

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.formats.transcripts import chat, lines
from tests.traces.spans import stored
from traces.models import Conversation, Tombstone

BOOK = ["Hi", "Hello", "Book a flight", "Where to?"]
CANCEL = ["Hi", "Hello", "Cancel my flight", "Done"]
CHANGE = ["Hi", "Hello", "Cancel my flight", "Which one?"]


def upload(person, *runs):
    body = lines(*({"messages": chat(*run)} for run in runs))
    person.page("sources/upload", {"files": SimpleUploadedFile("runs", body)})


def runs_of(person):
    return sorted([text for _, text in messages] for messages in stored(person).values())


@pytest.mark.parametrize("runs", list(permutations([BOOK, CANCEL, CHANGE])))
def test_runs_that_open_alike_stay_apart_in_any_files_and_are_stored_once(admin, runs):
    for run in runs:
        upload(admin, run)
    upload(admin, *runs[::-1])
    upload(admin, [*CANCEL, "Thanks"])
    assert runs_of(admin) == [BOOK, [*CANCEL, "Thanks"], CHANGE]


def test_a_run_first_imported_before_the_reply_stays_one_conversation(admin):
    upload(admin, BOOK[:1])
    [first] = admin.list("conversations")
    for length in (4, 1, 2):
        upload(admin, BOOK[:length])
    assert [(one["id"], one["message_count"]) for one in admin.list("conversations")] == [(first["id"], 4)]


def test_a_log_of_requests_gives_each_conversation_once(admin):
    upload(admin, BOOK[:1], BOOK[:3], CANCEL[:1], CANCEL[:3], BOOK, CANCEL, ["Hi", "Good day"])
    assert runs_of(admin) == [["Hi", "Good day"], BOOK, CANCEL]


def test_a_purged_run_stays_out_and_one_that_opened_alike_still_grows(admin):
    upload(admin, BOOK)
    purged = Conversation.objects.get()
    upload(admin, CANCEL)
    Tombstone.of(purged).save()
    purged.delete()
    upload(admin, BOOK, [*CANCEL, "Thanks"])
    assert runs_of(admin) == [[*CANCEL, "Thanks"]]
