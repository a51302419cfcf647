import json
import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.people import Person
from tests.traces.spans import post, stored

SPEAKERS = {"user": "human", "assistant": "agent", "tool": "tool"}


@pytest.fixture
def samples(shared_data):
    listed = json.loads((shared_data / "traces" / "expected.json").read_text())
    entries = [entry for entry in listed if entry["format"].startswith(("otlp", "jaeger"))]
    assert entries
    return [(entry, (shared_data / "traces" / entry["path"]).read_bytes()) for entry in entries]


def spans_in(value):
    if isinstance(value, dict) and "spanId" in value:
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [span for item in inner for span in spans_in(item)]


def test_recorded_traces_read_the_same_by_upload_and_by_post(db, samples):
    for number, (entry, body) in enumerate(samples):
        poster, uploader = (Person(f"{way}-{number}", "owner", "admin") for way in ("post", "upload"))
        post(poster, body)
        uploader.page("sources/upload", {"files": SimpleUploadedFile("trace", body)})
        found = stored(poster)
        assert found == stored(uploader), entry["path"]
        post(uploader, body)
        assert found == stored(uploader), entry["path"]

        assert len(found) == entry["conversations"], entry["path"]
        messages = [message for conversation in found.values() for message in conversation]
        for expected in entry["expect"]:
            assert any(
                who == SPEAKERS[expected["role"]] and expected["text"] in text for who, text in messages
            )


def test_recorded_traces_read_the_same_when_shuffled_over_requests(db, samples):
    for number, (entry, body) in enumerate(samples):
        whole, pieces = (Person(f"{way}-{number}", "owner", "admin") for way in ("whole", "pieces"))
        spans = spans_in(json.loads(body))
        random.Random(number).shuffle(spans)
        for person, size in ((whole, 1000), (pieces, 2)):
            for at in range(0, len(spans), size):
                post(person, {"resourceSpans": [{"scopeSpans": [{"spans": spans[at : at + size]}]}]})
        assert stored(pieces, "speaker", "kind", "span_id") == stored(whole, "speaker", "kind", "span_id"), (
            entry["path"]
        )
