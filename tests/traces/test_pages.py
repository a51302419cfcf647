import gzip
import json

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.people import Person
from tests.traces.spans import calls, post, stored, texts, traces


def line(number, text):
    message = {"role": "user", "content": text}
    return json.dumps({"type": "user", "sessionId": "s", "uuid": f"u{number}", "message": message}) + "\n"


def upload(person, **files):
    return person.page("sources/upload", {"files": [SimpleUploadedFile(*file) for file in files.items()]})


def test_one_bad_file_does_not_stop_the_others(admin):
    page = upload(admin, notes=b"Shopping list", empty=b"", good=gzip.compress(line(1, "Use pnpm").encode()))
    assert "the file is not JSON" in page and "The file is empty" in page
    assert stored(admin) == {"s": [("human", "Use pnpm")]}
    assert "Refused" in admin.page("sources")


def test_a_half_written_file_that_grows_adds_only_what_is_new(admin):
    whole = (line(1, "yes") + line(2, "yes") + line(3, "Thanks")).encode()
    upload(admin, log=whole[:-20])
    assert texts(admin) == ["yes", "yes"]
    upload(admin, log=whole)
    assert texts(admin) == ["yes", "yes", "Thanks"]


def test_a_damaged_file_is_read_as_far_as_it_can_be(admin):
    page = upload(admin, log=(line(1, "One") + "{broken\n" + line(3, "Three")).encode())
    assert "partly read" in page and "line 2" in page
    assert texts(admin) == ["One", "Three"]


def test_a_reader_may_not_upload_or_see_sources(reader):
    reader.page("sources/upload", {"files": SimpleUploadedFile("log", line(1, "Hi").encode())}, expect=403)
    reader.page("sources", expect=403)


def test_people_see_the_sources_whose_traces_they_may_read(admin, reviewer, teammate, outsider):
    post(teammate, traces(calls(["Hi", "Hello"]), service="<b>laptop"))
    post(Person("acme", "collector", "ingest"), traces(calls(["Hi", "Hello"]), service="shop"))
    seen = [
        [one["name"] for one in person.list("sources")] for person in (admin, reviewer, teammate, outsider)
    ]
    assert seen == [["<b>laptop", "shop"], ["shop"], ["<b>laptop"], []]
    assert "&lt;b&gt;laptop" in teammate.page("sources")
    assert teammate.list("sources")[0]["messages"] == 2
