from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from extraction.pipeline.costs import calls_for, cost_of
from extraction.pipeline.extract import extract
from extraction.pipeline.reading import DEFAULT_BUDGET, FRAME, choose
from extraction.pipeline.shapes import Aim, Passage, Rejection
from tests.pipeline.talk import AIM, ROLES, question, talk

NOISE = [f"tool: {number} " + "lorem ipsum " * 400 for number in range(20)]


def test_a_short_conversation_is_read_whole_in_one_call(model, chat):
    turns = talk(
        "system: Always sign as Ada.", "person: Ship it", "call: Bash ls", "tool: a b", "agent: Done."
    )
    extraction = extract(turns, AIM, chat)
    assert extraction.read == [Passage(turn.id, turn.speaker, 0, len(turn.text)) for turn in turns[1:]]
    assert (extraction.findings, extraction.dropped, extraction.partial) == ([], [], "")
    assert len(model.prompts) == 1
    assert "Ada" not in model.prompts[0]


def test_nothing_to_read_costs_nothing(model, chat, small_chat):
    for turns in (talk("system: Be kind."), talk("person: Ship it", read_before=1), talk("person:  "), []):
        assert extract(turns, AIM, chat).read == extract(turns, AIM, small_chat).read == []
        assert cost_of(calls_for(turns, AIM, chat.model), chat.model) == 0
    assert model.requests == []


def test_a_long_conversation_keeps_people_then_failures_then_the_goals_subject(model, chat):
    turns = talk(
        "person: Please release this.",
        *NOISE[:10],
        "call: Bash make release",
        "error: make: no rule for target release",
        "call: Bash just release",
        *NOISE[10:],
        "agent: The deployment goes through the blue cluster.",
        "agent: " + "Filler. " * 900 + "Shall I tag it as latest?",
        "person: No, never that one.",
        "call: Bash git push --force",
        "correction: Don't force it.",
    )
    extract(turns, AIM, chat)
    (sent,) = map(question, model.requests)
    wanted = [
        "Please release",
        "make release",
        "no rule for",
        "just release",
        "blue cluster",
        "tag it as latest",
    ]
    positions = [
        sent.index(words) for words in [*wanted, "never that one", "push --force", "Don't force it."]
    ]
    assert positions == sorted(positions)
    assert "lorem" not in sent
    assert len(sent) < DEFAULT_BUDGET + 100


def test_people_are_read_past_the_default_budget(model, chat):
    said = [f"Message {number} " + "word " * 100 for number in range(60)]
    assert extract(talk(*(f"person: {text}" for text in said)), AIM, chat).partial == ""
    assert all(text.strip() in "".join(model.prompts) for text in said)


def test_a_goals_own_budget_shortens_pasted_text_first_and_says_so(model, chat):
    turns = talk("person: Here is the log " + "x " * 9000 + "so avoid Fridays", "person: Use blue only.")
    extraction = extract(turns, replace(AIM, budget=1000), chat)
    assert "beyond the goal's reading budget" in extraction.partial
    assert all(words in model.prompts[0] for words in ("Here is the log", "avoid Fridays", "Use blue only."))
    assert sum(passage.end - passage.start for passage in extraction.read) <= 1000


def test_a_goal_may_ask_for_everything(model, chat):
    turns = talk("person: Go on then.", *NOISE)
    extraction = extract(turns, replace(AIM, whole=True), chat)
    assert [passage.end - passage.start for passage in extraction.read] == [len(turn.text) for turn in turns]
    assert len(model.prompts) > 1
    assert max(len(question(request)) for request in model.requests) < chat.model.window_chars + 500


def test_a_resumed_conversation_shows_only_the_turn_that_is_answered(model, chat):
    extract(talk("person: Old words", "agent: Use green?", "person: No, blue.", read_before=2), AIM, chat)
    assert question(model.requests[0]).endswith("<earlier>Use green?</earlier>\n<person>No, blue.</person>")
    assert "Old words" not in model.prompts[0]


def test_passages_near_a_chinese_goal_are_found(model, chat):
    extract(talk(*NOISE, "tool: 部署流程必须经过审批。", *NOISE), Aim("记录部署流程的规定"), chat)
    assert "必须经过审批" in model.prompts[0]


def test_the_estimate_is_what_is_sent(model, chat):
    turns = talk("person: Go on then.", *NOISE)
    aim = replace(AIM, whole=True, rejections=[Rejection("Run it.", "One-off")])
    extract(turns, aim, chat)
    sent = sum(len(message["content"]) for request in model.requests for message in request["messages"])
    assert sum(len(text) for call in calls_for(turns, aim, chat.model) for text in call.messages) == sent


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(list(ROLES)), st.integers(0, 300)), max_size=25),
    st.integers(1, 5000),
)
def test_a_budget_holds_for_any_conversation(shape, budget):
    turns = talk(*(f"{role}: " + "A deployment. " * length for role, length in shape))
    excerpts = choose(turns, replace(AIM, budget=budget)).excerpts
    assert sum(excerpt.size for excerpt in excerpts) <= budget + FRAME
    assert all(0 <= excerpt.start < excerpt.end <= len(excerpt.turn.text) for excerpt in excerpts)
    assert all(excerpt.turn.speaker != "system" for excerpt in excerpts)
