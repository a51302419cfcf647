"""A Codex thread is one conversation, however its files arrive."""

import io
from itertools import permutations

import pytest

from tests.formats.rollouts import header, id_at, turn, upload, written
from tests.formats.transcripts import lines, read
from traces.actions.files import import_file
from traces.actions.sources import Sender
from traces.actions.store import store_conversations
from traces.models import Conversation
from traces.unpacking import zstd


def file(minute, *texts, **fields):
    turns = [
        record for number, text in enumerate(texts) for record in turn(minute + number, text, f"{text}!")
    ]
    return [*written(minute, header(**fields)), *turns]


def said(person):
    [conversation] = person.list("conversations")
    return " ".join(
        message["text"] for message in person.list(f"conversations/{conversation['id']}/messages")
    )


FIRST = file(1, "a", "b")
SECOND = file(10, "c", "a", history_base={"thread_id": id_at(0)})
THIRD = file(20, "d", history_base={"thread_id": id_at(10)})


@pytest.mark.parametrize("files", list(permutations([FIRST, SECOND, THIRD])))
def test_a_continued_thread_is_whole_and_in_order(admin, files):
    # The start of each file comes first, as it does from a hook.
    for records in [*(records[:3] for records in files), *files, *files]:
        [conversation] = upload(admin, *records)
    assert said(admin) == "a a! b b! c c! a a! d d!"
    assert Conversation.objects.get(id=conversation).title == "a"


@pytest.mark.parametrize("files", list(permutations([FIRST, SECOND])))
def test_a_thread_whose_files_were_stored_under_the_same_keys_is_mended(admin, files):
    for records in files:
        [earlier_reading] = read(*records)
        for message in earlier_reading.messages:
            message.key, message.reader_version = message.key.rpartition("/")[2], 0
        earlier_reading.messages = earlier_reading.messages[: 2 if records is files[0] else 4]
        store_conversations(admin.actor.project, admin.actor.user, [earlier_reading])
    upload(admin, *FIRST), upload(admin, *SECOND)
    assert said(admin) == "a a! b b! c c! a a!"


def test_a_compressed_copy_adds_nothing(admin):
    upload(admin, *FIRST)
    sender = Sender(admin.actor.project, admin.actor.user, "import", "test")
    assert list(import_file(sender, io.BytesIO(zstd.compress(lines(*FIRST)))).added.values()) == [0]


def test_a_rewritten_file_neither_doubles_nor_loses_a_message(admin):
    records = file(1, "a", "undone", "b", "c")
    upload(admin, *records[:-3])
    upload(admin, *records[:4], *records[7:])
    upload(admin, *records[:4], *records[7:], *turn(9, "d", "d!"))
    assert said(admin) == "a a! undone undone! b b! c c! d d!"
