from dataclasses import replace

import pytest

from core.llm.failures import BadOutput
from extraction.pipeline.extract import extract
from tests.pipeline.talk import AIM, item, question, talk

RULE = "we deploy only from the mian branch"
TURNS = talk(
    "person: Please get this out today.",
    "call: Bash make release",
    "error: make: target was renamed to ship",
    "agent: Releases need a signed tag. Shall I deploy from this branch?",
    f"person: No, {RULE}, always.",
    "person: yes",
)


def behave(model, *, place="statements", kinds=None, proposed=None):
    """Answers each of the three questions, and returns the messages that each was asked about."""
    asked = {"mostly_in": [], "kind": [], "items": []}

    def respond(request):
        field = next(iter(request["response_format"]["json_schema"]["schema"]["properties"]))
        asked[field].append(question(request))
        matching = (kind for words, kind in (kinds or {RULE: "rule"}).items() if words in question(request))
        kind = next(matching, "question")
        return {field: {"mostly_in": place, "kind": kind, "items": [proposed or item(RULE)]}[field]}

    model.respond = respond
    return asked


def test_only_lasting_messages_are_written_up_with_what_they_answer(model, small_chat):
    asked = behave(model)
    assert [finding.quote for finding in extract(TURNS, AIM, small_chat).findings] == [RULE]
    assert len(asked["kind"]) == 2
    (prompt,) = asked["items"]
    assert "Shall I deploy from this branch?</earlier>" in prompt


@pytest.mark.parametrize(
    ("place", "words", "kind", "speaker"),
    [
        ("task", "get this out today", "task", "human"),
        ("agent", "Releases need a signed tag", "rule", "agent"),
        ("errors", "target was renamed to ship", "fact", "tool"),
    ],
)
def test_the_goal_decides_where_items_are_looked_for(model, small_chat, place, words, kind, speaker):
    behave(model, kinds={words: kind}, proposed=item(words))
    assert extract(TURNS, AIM, small_chat).findings == []
    behave(model, place=place, kinds={words: kind}, proposed=item(words))
    assert [finding.speaker for finding in extract(TURNS, AIM, small_chat).findings] == [speaker]


def test_a_goal_that_asks_for_everything_screens_every_speaker(model, small_chat):
    behave(model)
    assert len(extract(TURNS, replace(AIM, whole=True), small_chat).read) == 5


def test_a_quote_copied_with_a_slip_is_still_the_messages_own(model, small_chat):
    behave(model, proposed=item("We deploy only from the main branch"))
    assert extract(TURNS, AIM, small_chat).findings[0].quote == RULE


def test_the_prompts_own_example_is_dropped(model, small_chat):
    behave(model, proposed=item("we never do that here, use the fixtures"))
    extraction = extract(TURNS, AIM, small_chat)
    assert (extraction.findings, len(extraction.dropped)) == ([], 1)


def test_wording_that_drifts_out_of_the_conversations_language_gives_way_to_the_quote(model, small_chat):
    said = "周五一律不要部署"
    behave(model, kinds={said: "rule"}, proposed=item(said, "Never deploy on Fridays."))
    (finding,) = extract(talk(f"person: {said}"), AIM, small_chat).findings
    assert finding.title == finding.content == said


def test_screening_that_brings_nonsense_is_a_failure(model, small_chat):
    model.respond = lambda request: {"kind": "poem"}
    with pytest.raises(BadOutput):
        extract(TURNS, AIM, small_chat)
