"""What holds for any input of the parsers. Every test is seeded."""

import gzip
import io
import json
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import Problem
from core.text import storable
from tests.effort import EFFORT
from tests.formats.damage import damaged, mutated
from tests.formats.transcripts import (
    STORIES,
    TEXT_STORIES,
    chat,
    claude,
    codex,
    codex_says,
    gemini,
    lines,
    read,
    zipped,
)
from tests.people import Person
from tests.traces import spans
from traces import formats, limits
from traces.actions.files import import_file
from traces.actions.sources import Sender
from traces.cleaning import clean
from traces.formats.otlp import conversations_in
from traces.models import Channel
from traces.otlp.requests import from_json, from_protobuf
from traces.records import Records
from traces.unpacking import zstd

CONVENTIONS = spans.genai, spans.indexed_genai, spans.openinference, spans.vercel
TALK = ["Build it", "Which target?", "All", "Done"]
TOOL = spans.span("run", spans.tool("run", {"cmd": "make"}, "built"), at=15, session="s")
EVENTS = [
    spans.log(
        {"event.name": "claude_code.user_prompt", "session.id": "s", "prompt": "Go", "event.sequence": 1}
    ),
    spans.log(
        {"event.name": "codex.tool_result", "tool_name": "run", "arguments": "{}", "output": "built"}, 1
    ),
    spans.log({"event.name": "gen_ai.user.message"}, 2, '{"content": "Go"}'),
    spans.log({"event.name": "gen_ai.choice"}, 3, '{"index": 0, "message": {"content": "Done"}}'),
]
FILES = {
    **{name: story for name, (_, story) in STORIES.items()},
    **{f"otlp-{one.__name__}": [spans.traces([*spans.calls(TALK, one), TOOL])] for one in CONVENTIONS},
    "otlp-logs": [spans.logs(EVENTS)],
}
# Each writes a person's and an agent's turns as its agent would.
WRITERS = {
    "chat": lambda texts: [{"messages": chat(*texts)}],
    "claude-code": lambda texts: [claude(one["role"], one["content"]) for one in chat(*texts)],
    "codex": lambda texts: [
        codex("session_meta", id="s"),
        *(codex_says(one["role"], one["content"]) for one in chat(*texts)),
    ],
    "gemini-cli": lambda texts: [
        {"sessionId": "s", "projectHash": "p"},
        *(gemini(("user", "gemini")[n % 2], f"m{n}", text) for n, text in enumerate(texts)),
    ],
    **{one.__name__: lambda texts, one=one: [spans.traces(spans.calls(texts, one))] for one in CONVENTIONS},
}
# Few and short, so that they repeat. The others hold what splits lines for some readers.
WORDS = st.sampled_from(["yes", "no", "Done"]) | st.text('ab 数🙂\r\n\u2028\x85\\"{[', max_size=8).map(
    "A{}z".format
)
TALKS = st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=5).map(lambda pairs: [*sum(pairs, ())])


def seeded(examples):
    return settings(max_examples=examples * EFFORT, derandomize=True, deadline=None)


def assert_storable(conversations):
    """It may end in a Problem, and in nothing else."""
    with suppress(Problem):
        for conversation in map(clean, conversations):
            assert 0 < len(conversation.external_id) <= limits.EXTERNAL_ID_CHARACTERS
            for message in conversation.messages:
                assert (
                    message.text.strip()
                    and storable(message.text + message.key) == message.text + message.key
                )
                assert message.written_at is None or message.written_at.tzinfo


@pytest.mark.parametrize("name", FILES)
def test_a_mutated_or_damaged_file_gives_conversations_or_a_problem(name):
    chance, whole = random.Random(name), lines(*FILES[name])
    assert read(whole)
    for _ in range(100 * EFFORT):
        assert_storable(formats.read(io.BytesIO(lines(*mutated(FILES[name], chance)))))
    for _ in range(20 * EFFORT):
        for data in (whole, gzip.compress(whole, mtime=0)):
            assert_storable(formats.read(io.BytesIO(damaged(data, chance))))


@pytest.mark.parametrize("source", [*TEXT_STORIES, "zip", "zstd"])
def test_a_damaged_text_or_packed_file_gives_conversations_or_a_problem(source):
    export = lines(*FILES["chatgpt"])
    packed = {"zip": zipped({"conversations.json": export}), "zstd": zstd.compress(export)}
    chance, whole = random.Random(source), packed.get(source) or TEXT_STORIES[source][0].encode()
    for _ in range(300 * EFFORT):
        assert_storable(formats.read(io.BytesIO(damaged(damaged(whole, chance), chance))))


def test_the_mutated_sample_files_give_conversations_or_a_problem(shared_data):
    paths = [path for path in sorted(shared_data.glob("traces/*/*")) if path.stat().st_size < 40_000 * EFFORT]
    assert paths
    for path in paths:
        chance, records = random.Random(path.name), list(Records(io.BytesIO(path.read_bytes())))
        for _ in range(3 * EFFORT):
            assert_storable(formats.read(io.BytesIO(lines(*mutated(records, chance)))))


@pytest.mark.parametrize("signal", ["traces", "logs"])
def test_a_damaged_otlp_request_gives_conversations_or_a_problem(signal):
    def conversations(decode, body):
        yield from conversations_in([decode(body, signal)])

    chance, calls = random.Random(signal), [*spans.calls(TALK), TOOL]
    binary = spans.binary_traces(calls) if signal == "traces" else spans.binary_logs(EVENTS)
    document = spans.traces(calls) if signal == "traces" else spans.logs(EVENTS)
    for _ in range(300 * EFFORT):
        assert_storable(conversations(from_protobuf, damaged(binary, chance)))
        assert_storable(conversations(from_json, mutated(document, chance)))


@pytest.mark.parametrize("name", FILES)
def test_the_database_takes_whatever_is_read_from_a_mutated_file(admin, name):
    chance, sender = random.Random(name), Sender(admin.actor.project, None, Channel.UPLOAD, "test")
    for _ in range(6 * EFFORT):
        records = mutated(FILES[name], chance)
        import_file(sender, io.BytesIO(lines(*records)))
        if name.startswith("otlp"):
            route = "/v1/logs" if name == "otlp-logs" else "/v1/traces"
            response = admin.api.generic("POST", route, json.dumps(records), "application/json")
            assert response.status_code in (200, 400)
    assert admin.list("conversations")


@pytest.mark.parametrize("name", ["claude-code", "codex", "cursor", "openhands-v1", "message-a-line"])
def test_a_file_cut_at_any_byte_gives_the_start_of_what_the_whole_gives(name):
    whole = lines(*FILES[name])
    texts = [message.text for message in read(whole)[0].messages]
    for length in range(1, len(whole), 3):
        with suppress(Problem):
            early = [message.text for one in read(whole[:length]) for message in one.messages]
            assert early == texts[: len(early)]


@pytest.mark.parametrize("name", WRITERS)
@seeded(25)
@given(TALKS, st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n", "\n\n"]), st.booleans())
def test_what_was_said_is_read_back_however_the_file_was_saved(name, texts, mark, line_end, escapes):
    saved = mark + "".join(json.dumps(one, ensure_ascii=escapes) + line_end for one in WRITERS[name](texts))
    [conversation] = read(saved.encode())
    expected = [(("human", "agent")[n % 2], text) for n, text in enumerate(texts)]
    assert [(message.speaker, message.text) for message in conversation.messages] == expected


@seeded(25)
@given(TALKS, st.sampled_from(CONVENTIONS))
def test_protobuf_and_json_give_the_same_conversation(texts, convention):
    calls = spans.calls(texts, convention)
    exports = from_protobuf(spans.binary_traces(calls), "traces"), from_json(spans.traces(calls), "traces")
    binary, plain = (list(conversations_in([export])) for export in exports)
    assert binary == plain != []


def test_the_order_batching_and_repetition_of_spans_do_not_matter(db):
    for seed in range(12 * EFFORT):
        chance, person, said, sent = random.Random(seed), Person(f"p{seed}", "owner", "admin"), {}, []
        for session in "ab":
            said[session] = chance.choices(["yes", "no", "Done", "Why?"], k=2 * chance.randint(1, 5))
            sent += spans.calls(said[session], chance.choice(CONVENTIONS), session)
        sent += chance.choices(sent, k=2)
        chance.shuffle(sent)
        while sent:
            size = chance.randint(1, 4)
            spans.send(person, *sent[:size])
            del sent[:size]
        stored = spans.stored(person, "text")
        assert {session: [text for (text,) in texts] for session, texts in stored.items()} == said, seed
