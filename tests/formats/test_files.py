import gzip
import io
import json

import pytest

from core.errors import Invalid, TooLarge
from tests.formats.transcripts import STORIES, STORY, TEXT_STORIES, chat, claude, lines, read, told
from traces import assembly, formats, records
from traces.unpacking import zstd

SPEAKERS = {"user": "human", "assistant": "agent", "tool": "tool"}
SAVED = {
    "plain": lambda data: data,
    "gzipped": gzip.compress,
    "with Zstandard": zstd.compress,
    "with a byte order mark": lambda data: b"\xef\xbb\xbf" + data,
    "with CRLF and blank lines": lambda data: b"\r\n" + data.replace(b"\n", b"\r\n\r\n"),
    "with no final line end": bytes.rstrip,
    "as an indented array": lambda data: json.dumps(
        list(map(json.loads, data.splitlines())), indent=2
    ).encode(),
    "as indented documents": lambda data: "\n".join(
        json.dumps(json.loads(line), indent=2) for line in data.splitlines()
    ).encode(),
}


def read_until_failure(data):
    texts = []
    with pytest.raises(Invalid) as failure:
        for conversation in formats.read(io.BytesIO(data)):
            texts += [message.text for message in conversation.messages]
    return texts, failure.value.detail


@pytest.mark.parametrize("name", STORIES)
def test_every_format_tells_the_same_story_however_it_was_saved(name):
    source, story = STORIES[name]
    [plain] = read(*story)
    assert (plain.source, plain.title, told(*story)) == (source, "Build it", STORY)
    for how, save in SAVED.items():
        assert read(save(lines(*story))) == [plain], how


@pytest.mark.parametrize("source", TEXT_STORIES)
def test_every_text_format_tells_its_story_however_it_was_saved(source):
    text, story = TEXT_STORIES[source]
    data = text.encode()
    [plain] = read(data)
    assert (plain.source, plain.title, told(data)) == (source, "Build it", story)
    assert plain.messages[0].written_at.isoformat() == "2026-03-01T10:00:00+00:00"
    saved = [gzip.compress(data), zstd.compress(data), b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")]
    for other in [*saved, b"\n\n" + data.rstrip(), data.replace(b"  \n", b"\n")]:
        assert read(other) == [plain]


def test_the_sample_files_read_as_expected(shared_data):
    for sample in json.loads((shared_data / "traces/expected.json").read_bytes()):
        conversations = read((shared_data / "traces" / sample["path"]).read_bytes())
        messages = [message for conversation in conversations for message in conversation.messages]

        def speakers(text, messages=messages):
            return {message.speaker for message in messages if text in message.text}

        assert len({one.external_id for one in conversations}) == sample["conversations"], sample["path"]
        for expected in sample["expect"]:
            assert SPEAKERS[expected["role"]] in speakers(expected["text"]), (sample["path"], expected)
        for text in sample.get("human_in_tool_result", []):
            assert "human" in speakers(text), (sample["path"], text)
        for text in sample["not_human"]:
            assert "human" not in speakers(text), (sample["path"], text)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b" \r\n\n", "empty"),
        (b"Dear diary,\ntoday...\n", "not JSON"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "not UTF-8"),
        (b'{"name": "package", "version": "1.0"}', "no format"),
        (b'[{"name": "a", "role": "admin"}]', "no format"),
        (b'{"question": "Why?", "choices": ["a", "b"]}', "no format"),
        (b"[1, 2]", "no format"),
        (b'{\n "messages": [\n  {"role" "user"}]}', "Broken JSON at line 3, column 11"),
        (b'{"messages": [{"role": "us', "Broken JSON at line 1"),
        (b"[" * 100_000, "nested too deeply"),
        (b"\x1f\x8bnot gzip", "gzip data is damaged"),
        (b"\x28\xb5\x2f\xfdnot zstd", "Zstandard data is damaged"),
        (b"PK\x03\x04not zip", "zip file cannot be opened"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_is_no_transcript_is_refused_with_the_cause(data, cause):
    with pytest.raises(Invalid, match=cause):
        read(data)


def test_a_half_written_last_line_waits_for_the_next_import():
    last = json.dumps(claude("user", "日本語"), ensure_ascii=False).encode()
    for cut in range(1, len(last)):
        assert told(lines(claude("user", "one")) + last[:cut]) == ["human: one"]


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_damaged_line_is_named_and_the_others_are_read(place):
    parts = [lines(claude("user", "one")), lines(claude("user", "two"))]
    parts.insert(place, b'{"type": "us\n')
    texts, detail = read_until_failure(b"".join(parts))
    assert texts == ["one", "two"]
    assert f"line {place + 1}." in detail


@pytest.mark.parametrize(("compress", "name"), [(gzip.compress, "gzip"), (zstd.compress, "Zstandard")])
def test_a_cut_compressed_file_gives_what_it_holds(compress, name):
    data = compress(lines(*(claude("user", f"message {number}") for number in range(4000))))
    texts, detail = read_until_failure(data[: len(data) * 2 // 3])
    assert texts[:2] == ["message 0", "message 1"]
    assert name in detail


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
@pytest.mark.parametrize(
    "data", [lines(chat("a" * 2**20)), b"role,text\nuser," + b"a" * 2**20], ids=["json", "csv"]
)
def test_the_size_limit_counts_decompressed_bytes(monkeypatch, compress, data):
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 2**20)
    with pytest.raises(TooLarge, match="over 1 MB"):
        read(compress(data))


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_over_the_limit_is_read_an_item_at_a_time(monkeypatch, indent):
    chats = [{"conversation_id": number, "messages": chat("日本語 " * 20)} for number in range(1, 100)]
    data = json.dumps(chats, indent=indent, ensure_ascii=False).encode()
    whole = read(data)
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 1000)
    assert read(b"\xef\xbb\xbf" + data) == whole
    texts, detail = read_until_failure(data[:-50])
    assert (len(texts), detail[:11]) == (98, "Broken JSON")


def test_a_long_transcript_comes_in_keyed_pieces(monkeypatch):
    monkeypatch.setattr(assembly, "PIECE_CHARACTERS", 1000)
    pieces = read(*(claude("user", str(number)) for number in range(50)))
    messages = [message for piece in pieces for message in piece.messages]
    assert len(pieces) > 5
    assert {piece.external_id for piece in pieces} == {"s1"}
    assert [message.text for message in messages] == list(map(str, range(50)))
    assert len({message.key for message in messages}) == 50


@pytest.mark.parametrize(
    "name", ["claude-code", "codex", "codex-early", "gemini-log", "openhands-v1", "copilot-cli", "cline"]
)
def test_a_growing_file_never_changes_what_was_read_before(name):
    story = STORIES[name][1]
    [whole] = read(*story)
    for length in range(1, len(story)):
        for early in read(*story[:length]):
            assert early.external_id == whole.external_id
            assert early.messages == whole.messages[: len(early.messages)]
