from collections import defaultdict
from dataclasses import replace

import pytest

from core.llm.failures import BadOutput
from core.text import tokens_in
from extraction.pipeline.costs import calls_for, cost_of
from extraction.pipeline.examples import DIFFERENT_CASES
from extraction.pipeline.extract import extract
from extraction.pipeline.judge import SHORTLIST, compare
from tests.pipeline.talk import AIM, question, talk

RULE = "we deploy only from the main branch"
TURNS = talk(
    "person: Please get this out today.",
    "call: Bash make release",
    "error: make: target was renamed to ship",
    "agent: Releases need a signed tag. Shall I deploy from this branch?",
    f"person: No, {RULE}, always.",
    "person: yes",
)


def behave(model, *, place="statements", kinds=None, principle=None, **wording):
    """Answers each of the questions, and returns the messages that each was asked about."""
    asked = defaultdict(list)

    def respond(request):
        field = next(iter(request["response_format"]["json_schema"]["schema"]["properties"]))
        message = question(request)
        asked[field].append(message)
        if field == "language":
            return {"content": message.splitlines()[-1], "title": "A title", "on_topic": True} | wording
        if field in ("same_rule", "they_cover"):
            return {"same_rule": False, "they_cover": DIFFERENT_CASES}
        matching = (kind for words, kind in (kinds or {RULE: "rule"}).items() if words in message)
        contains = "principle" if principle and principle in message else "task"
        return {field: {"mostly_in": place, "kind": next(matching, "question"), "contains": contains}[field]}

    model.respond = respond
    return asked


def test_only_lasting_messages_are_written_up_with_what_they_answer(model, small_chat):
    asked = behave(model)
    assert [finding.quote for finding in extract(TURNS, AIM, small_chat).findings] == [TURNS[4].text]
    assert len(asked["kind"]) == 2
    (prompt,) = asked["language"]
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
    behave(model, kinds={words: kind})
    assert extract(TURNS, AIM, small_chat).findings == []
    behave(model, place=place, kinds={words: kind}, content=words)
    assert [finding.speaker for finding in extract(TURNS, AIM, small_chat).findings] == [speaker]


def test_a_goal_about_the_agents_words_leaves_out_the_persons_tastes(model, small_chat):
    behave(model, place="agent", kinds={RULE: "preference"})
    assert extract(TURNS, AIM, small_chat).findings == []


def test_a_goal_that_asks_for_everything_screens_every_speaker(model, small_chat):
    behave(model)
    assert len(extract(TURNS, replace(AIM, whole=True), small_chat).read) == 5


def test_a_rule_put_as_a_question_is_kept_and_ranks_below_a_stated_one(model, small_chat):
    asking = "Shouldn't every release be tagged before it goes anywhere near production?"
    behave(model, principle="every release")
    asked, stated = extract(talk(f"person: {asking}", f"person: {RULE}"), AIM, small_chat).findings
    assert asked.quote == asking
    assert asked.confidence < stated.confidence


def test_a_short_go_ahead_is_not_a_decision(model, small_chat):
    behave(model, kinds={"second one": "decision"})
    assert extract(talk("person: ok, take the second one"), AIM, small_chat).findings == []


def test_a_long_message_is_quoted_where_it_supports_the_item(model, small_chat):
    said = "Here is some background. " * 14 + f"Anyway, {RULE}. " + "And that is about all. " * 12
    behave(model, content="Deploy only from the main branch.")
    (finding,) = extract(talk(f"person: {said}"), AIM, small_chat).findings
    assert RULE in finding.quote
    assert said[finding.start :].startswith(finding.quote)
    assert len(finding.quote) <= 300


def test_an_item_outside_the_goal_is_dropped_with_the_reason(model, small_chat):
    behave(model, on_topic=False)
    extraction = extract(TURNS, AIM, small_chat)
    assert extraction.findings == []
    assert "outside the goal" in extraction.dropped[0].reason


def test_the_prompts_own_example_never_becomes_an_item(model, small_chat):
    behave(model, content="Never mock the database in tests; use the fixtures.")
    assert [finding.content for finding in extract(TURNS, AIM, small_chat).findings] == [TURNS[4].text]


def test_wording_that_drifts_out_of_the_conversations_language_gives_way_to_the_quote(model, small_chat):
    said = "周五一律不要部署"
    behave(model, kinds={said: "rule"}, content="Never deploy on Fridays.")
    (finding,) = extract(talk(f"person: {said}"), AIM, small_chat).findings
    assert finding.title == finding.content == said


def test_the_estimate_is_near_what_is_sent(model, small_chat):
    behave(model)
    for finding in extract(TURNS, AIM, small_chat).findings:
        compare(finding.content, ["Deploy from main on Mondays."] * SHORTLIST, small_chat)
    estimate = cost_of(calls_for(TURNS, AIM, small_chat.model), small_chat.model)
    assert 0.5 < estimate / tokens_in("".join(model.prompts)) < 2


def test_the_estimate_holds_the_very_prompts_that_screen_and_word_whatever_is_read(model, small_chat):
    behave(model)
    aim = replace(AIM, whole=True)
    extract(TURNS, aim, small_chat)
    expected = {"\n".join(call.messages) for call in calls_for(TURNS, aim, small_chat.model)}
    # A short message gets its second question only after an answer that cannot be foreseen.
    assert all("general principle" in prompt for prompt in set(model.prompts) - expected)
    assert any("target was renamed" in prompt for prompt in expected)
    assert any("the same rule" in prompt for prompt in expected)


def test_screening_that_brings_nonsense_is_a_failure(model, small_chat):
    model.respond = lambda request: {"kind": "poem"}
    with pytest.raises(BadOutput):
        extract(TURNS, AIM, small_chat)
