"""Senders that send only new turns, beside those that send the whole history."""

import pytest

from tests.traces.spans import texts

HISTORY = ["Deploy it", "To staging?", "yes", "Production too?", "yes", "Done"]


def send(person, *turns, first="user", key="", marks=lambda number: {}):
    roles = ("user", "assistant") if first == "user" else ("assistant", "user")
    messages = [{"role": roles[n % 2], "content": text, **marks(n)} for n, text in enumerate(turns)]
    person.post("conversations", {"external_id": "c", "messages": messages}, headers={"Idempotency-Key": key})


MARKINGS = {
    "id": lambda request: {"marks": lambda number: {"id": f"{request}-{number}"}},
    "time": lambda request: {"marks": lambda number: {"written_at": f"2020-01-01T00:0{request}:0{number}Z"}},
    "one time": lambda request: {"marks": lambda number: {"written_at": f"2020-01-01T00:0{request}:00Z"}},
    "Idempotency-Key": lambda request: {"key": f"request {request}"},
}
marked = pytest.mark.parametrize("marking", MARKINGS.values(), ids=MARKINGS)


@marked
@pytest.mark.parametrize("turn", [["yes"], ["yes", "Done"]])
def test_the_same_turn_is_kept_when_a_mark_tells_it_apart_and_its_resend_is_not(admin, marking, turn):
    for request in (1, 1, 2, 2, 3, 1, 2):
        send(admin, *turn, **marking(request))
    assert texts(admin) == turn * 3


@marked
def test_a_history_whose_marks_are_made_anew_each_time_is_not_doubled(admin, marking):
    for request, length in enumerate([1, 3, 4, 6, 6, 4]):
        send(admin, *HISTORY[:length], **marking(request))
    assert texts(admin) == HISTORY


def test_a_neighbour_tells_the_same_words_apart(admin):
    for turn in (["Use pnpm", "OK"], ["Use pnpm", "Sorry"], ["Use tabs", "Sorry"], ["Use pnpm", "Sorry"]):
        send(admin, *turn)
    for question in ("Staging?", "Production?", "Production?"):
        send(admin, question, "yes", first="assistant")
    assert " / ".join(texts(admin)) == (
        "Use pnpm / OK / Use pnpm / Sorry / Use tabs / Sorry / Staging? / yes / Production? / yes"
    )


def test_the_server_says_which_keys_it_lacks_and_only_of_the_askers_own(admin, teammate):
    message = {"key": "1", "speaker": "human", "text": "Hi"}
    admin.post("imports", {"conversations": [{"external_id": "c", "messages": [message]}]})
    asked = {"external_id": "c", "keys": ["1", "2"]}
    assert admin.post("imports/missing", asked) == {"keys": ["2"]}
    assert admin.post("imports/missing", asked | {"reader_version": 1}) == {"keys": ["1", "2"]}
    assert teammate.post("imports/missing", asked) == {"keys": ["1", "2"]}
