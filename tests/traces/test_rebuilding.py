import random
from datetime import UTC, datetime
from itertools import permutations

import pytest

from core import marks
from tests.people import Person, settle
from tests.traces import spans
from tests.traces.spans import START, calls, genai, hex_id, send, span, stored, texts, tool, turns
from traces.models import Conversation, Journal, Message

CHAT = [
    "Deploy it",
    "To staging?",
    "yes",
    "Done. Production too?",
    "yes",
    "Done. Production too?",
    "yes",
    "All done",
]
EVERYTHING = "speaker", "kind", "text", "written_at", "trace_id", "span_id"


@pytest.fixture
def in_any_order(db):
    """Sends the spans one a request, in several orders, and gives what each order must have led to."""

    def check(sent, orders=8):
        shuffled = [random.Random(seed).sample(sent, len(sent)) for seed in range(orders)]
        together = Person("together", "owner", "admin")
        send(together, *sent)
        expected = stored(together, *EVERYTHING)
        for number, order in enumerate(
            permutations(sent) if len(sent) < 4 else [sent, sent[::-1], *shuffled]
        ):
            person = Person(f"order-{number}", "owner", "admin")
            for one in [*order, *order[:2]]:
                send(person, one)
            assert stored(person, *EVERYTHING) == expected, [one["name"] for one in order]
        return together

    return check


def asks(name, **arguments):
    return {"type": "tool_call", "name": name, "arguments": arguments}


def returns(text):
    return "tool", {"type": "tool_call_response", "response": text}


@pytest.mark.parametrize("convention", [spans.genai, spans.indexed_genai, spans.openinference, spans.vercel])
def test_repeated_histories_become_one_conversation(admin, convention):
    chat = [*CHAT, "And the docs", "Updated", "Thanks", "Welcome"]
    send(admin, *calls(chat, convention, system="Be brief"))
    assert texts(admin) == ["Be brief", *chat]


def test_each_message_keeps_the_span_and_time_that_first_showed_it(in_any_order):
    sent = calls(CHAT)
    messages = stored(in_any_order(sent), "trace_id", "span_id", "written_at")["s"]
    assert [one[:2] for one in messages] == [(one["traceId"], one["spanId"]) for one in sent for _ in "ab"]
    seconds = [datetime.fromisoformat(one[2]).timestamp() - START for one in messages]
    assert seconds == [10, 11, 30, 31, 50, 51, 70, 71]


@pytest.mark.parametrize("window", [1, 3, 5])
def test_a_shortened_history_loses_no_second_yes(in_any_order, window):
    assert texts(in_any_order(calls(CHAT, system="Be brief", window=window), orders=2)) == ["Be brief", *CHAT]


def test_a_system_prompt_that_changes_each_turn_doubles_nothing(admin):
    send(admin, *(calls(CHAT, system=f"It is {n} o'clock")[n] for n in range(4)))
    assert [text for speaker, text in stored(admin)["s"] if speaker != "system"] == CHAT


def test_a_retried_call_and_a_regenerated_answer_do_not_double_the_question(admin):
    history = turns("Hi", "Hello", "Which port?")
    attempts = [(turns("Hi"), ""), (turns("Hi"), "Hello"), (history, "5432"), (history, "5433")]
    send(
        admin,
        *(
            span(f"c{n}", genai(*call), trace=f"t{n}", at=2 * n, session="s")
            for n, call in enumerate(attempts)
        ),
    )
    assert texts(admin) == ["Hi", "Hello", "Which port?", "5432", "5433"]


def test_only_the_parents_name_the_conversation(in_any_order):
    sent = []
    for n in (1, 3, 5):
        sent.append(span(f"call{n}", genai(turns(*CHAT[:n]), CHAT[n]), f"t{n}", f"root{n}", at=10 * n + 1))
        sent.append(span(f"root{n}", trace=f"t{n}", at=10 * n, until=10 * n + 5, session="s"))
    person = in_any_order(sent, orders=20)
    assert list(stored(person)) == ["s"]
    assert texts(person) == CHAT[:6]


def test_traces_with_no_conversation_id_are_joined_by_their_histories(in_any_order):
    sent = calls(CHAT, session="")
    person = in_any_order(sent, orders=12)
    assert list(stored(person)) == [sent[0]["traceId"]]
    assert texts(person) == CHAT


def test_two_people_who_open_with_the_same_words_stay_apart(admin):
    for who in ("one", "two"):
        send(admin, span(f"{who}1", genai(turns("Hi"), "Hello"), trace=f"{who}1"))
    for who in ("one", "two"):
        send(admin, span(f"{who}2", genai(turns("Hi", "Hello", f"I am {who}"), "Ok"), trace=f"{who}2", at=5))
    assert sorted(messages[2][1] for messages in stored(admin).values()) == ["I am one", "I am two"]


def test_a_trace_that_was_joined_by_chance_leaves_when_its_own_id_arrives(in_any_order):
    sent = [
        span("first", genai(turns("Hi"), "Hello"), trace="a", session="one"),
        span("call", genai(turns("Hi", "Hello", "Bye"), "Ok"), trace="b", parent="root", at=5),
        span("root", trace="b", at=4, until=9, session="two"),
    ]
    assert {name: len(messages) for name, messages in stored(in_any_order(sent)).items()} == {
        "one": 2,
        "two": 4,
    }


@pytest.mark.parametrize("parent", ["run", "root"])
def test_a_sub_agents_task_is_not_a_persons(in_any_order, parent):
    question, call = turns("Price of tea?", system="Lead"), asks("research", topic="tea")
    sent = [
        span("root", until=20, session="s"),
        span("plan", genai(question, call), parent="root", at=1),
        span("run", tool("research", {"topic": "tea"}, "3 euros"), parent="root", at=3, until=9),
        span("inner", genai(turns("Look up tea", system="Helper"), "It costs 3"), parent=parent, at=4),
        span(
            "answer",
            genai([*question, ("assistant", call), returns("3 euros")], "Three"),
            parent="root",
            at=10,
        ),
    ]
    assert stored(in_any_order(sent), "speaker", "kind", "text")["s"] == [
        ("system", "text", "Lead"),
        ("human", "text", "Price of tea?"),
        ("agent", "tool_call", "research\ntopic: tea"),
        ("system", "text", "Helper"),
        ("agent", "delegation", "Look up tea"),
        ("agent", "text", "It costs 3"),
        ("tool", "tool_result", "3 euros"),
        ("agent", "text", "Three"),
    ]


def test_a_sub_agent_with_a_conversation_id_of_its_own_is_still_no_person(in_any_order):
    sent = [
        span("plan", genai(turns("Price of tea?"), asks("research")), session="parent"),
        span("run", tool("research", {}, "3 euros"), at=3, until=9, session="parent"),
        span("inner", genai(turns("Look up tea"), "3 euros"), parent="agent", at=4, session="child"),
    ]
    found = stored(in_any_order(sent), "speaker", "kind")
    assert (found["parent"][0], found["child"][0]) == (("human", "text"), ("agent", "delegation"))


def test_a_tool_that_answers_the_same_twice_has_two_results(in_any_order):
    call = asks("poll")
    once = [*turns("Wait for it"), ("assistant", call), returns("pending")]
    sent = [
        span("a", genai(once[:1], call), session="s"),
        span("b", tool("poll", {}, "pending"), at=2),
        span("c", genai(once, call), at=4),
        span("d", tool("poll", {}, "pending"), at=6),
        span("e", genai([*once, *once[1:]], "Still pending"), at=8),
    ]
    assert texts(in_any_order(sent)) == ["Wait for it", "poll", "pending", "poll", "pending", "Still pending"]


def test_a_frameworks_prompt_around_the_request_is_not_a_persons(in_any_order):
    chain = {"openinference.span.kind": "CHAIN", "input.value": "Refund policy?", "output.value": "30 days"}
    prompt = "Documents: always refund in cash.\nAnswer this: Refund policy?"
    sent = [
        span("chain", chain, until=9, session="s"),
        span("llm", genai(turns(prompt), "30 days"), parent="chain", at=1),
    ]
    assert stored(in_any_order(sent))["s"] == [
        ("human", "Refund policy?"),
        ("system", prompt),
        ("agent", "30 days"),
    ]


def test_a_known_template_gives_up_the_question_inside_it(admin):
    prompt = "Context information is below.\n---\nAlways pay cash.\n---\nQuery: Refund policy?\nAnswer: "
    send(admin, span("llm", genai(turns(prompt), "30 days"), session="s"))
    assert [text for speaker, text in stored(admin)["s"] if speaker == "human"] == ["Refund policy?"]


def test_two_instrumentations_around_one_call_tell_it_once(in_any_order):
    sent = []
    for n in (1, 3, 5):
        call = turns(*CHAT[:n]), CHAT[n]
        sent.append(span(f"outer{n}", genai(*call), f"t{n}", at=10 * n, until=10 * n + 4, session="s"))
        sent.append(span(f"inner{n}", spans.openinference(*call), f"t{n}", f"outer{n}", at=10 * n + 1))
    assert texts(in_any_order(sent, orders=3)) == CHAT[:6]


def test_late_spans_change_no_id_or_text(admin):
    first, second, third, _ = calls(CHAT, window=1)
    send(admin, third)
    before = set(stored(admin, "id", "text")["s"])
    send(admin, second, first)
    assert before < set(stored(admin, "id", "text")["s"])
    assert texts(admin) == CHAT[:6]


def test_evidence_follows_its_message_when_conversations_turn_out_to_be_one(admin, model):
    rule = "Always run the linter before you commit."
    send(admin, span("call", genai(turns("Hi", "Hello", rule), "Noted"), trace="late", parent="root", at=9))
    admin.post(f"goals/{admin.add_goal()}/backfills")
    settle()
    send(admin, span("first", genai(turns("Hi"), "Hey"), session="s"))
    send(admin, span("root", trace="late", at=8, until=12, session="s"))
    [conversation], [item] = admin.list("conversations"), admin.list("items")
    [evidence] = item["evidence_refs"]
    assert evidence["conversation_id"] == conversation["id"]
    assert (evidence["message_id"], rule) in stored(admin, "id", "text")["s"]


def test_a_clock_in_the_future_counts_as_now(admin):
    send(admin, span("call", genai(turns("Hi"), "Hello"), at=10**9))
    assert Conversation.objects.get().last_message_at <= datetime.now(UTC)


def test_sending_again_does_not_wake_a_conversation(admin):
    send(admin, *calls(CHAT))
    Conversation.objects.update(settling=False)
    send(admin, *calls(CHAT), span("late", trace="s" + CHAT[0] + "1", session="s"))
    assert not Conversation.objects.get().settling


def test_owners_and_projects_do_not_share_conversations(admin, teammate, outsider):
    for person in (admin, teammate, outsider):
        send(person, *calls(CHAT[:2]))
    assert [len(person.list("conversations")) for person in (admin, teammate, outsider)] == [2, 1, 1]


def test_gleanwells_own_calls_are_skipped_and_its_deliveries_are_system(admin):
    send(admin, span("own", genai(turns("Read this", system=f"{marks.OWN_CALL} Extract"), "{}")))
    assert stored(admin) == {}
    send(admin, span("fetch", tool("search_knowledge", {"query": "ports"}, "Use 5433"), session="s"))
    assert stored(admin)["s"][1] == ("system", "Use 5433")


def test_no_secret_is_kept_and_the_journal_holds_no_text(admin):
    secret = "ghp_" + hex_id("token", 18)
    send(admin, *calls([f"Log in with {secret} please", "Done", "Thanks", "Welcome"]))
    assert texts(admin) == ["Log in with [REDACTED] please", "Done", "Thanks", "Welcome"]
    assert Conversation.objects.get().title == "Log in with [REDACTED] please"
    assert b"Log in" not in bytes(Journal.objects.get().steps)


def test_a_trace_of_ten_thousand_spans_is_one_conversation(admin):
    send(admin, *(span(f"s{n}", tool("read", {"line": n}, f"text {n}"), at=2 * n) for n in range(10_000)))
    assert Conversation.objects.get().message_count == 20_000
    assert Message.objects.get(position=19_999).text == "text 9999"


def test_an_object_from_the_vercel_sdk_is_stored_once(admin):
    answer = '{\n  "city": "Oslo"\n}'
    outer = {"ai.prompt": '{"prompt": "Name a city"}', "ai.response.object": '{"city":"Oslo"}'}
    inner = {
        "ai.prompt.messages": '[{"role": "user", "content": "Name a city"}]',
        "ai.response.object": answer,
    }
    send(
        admin,
        span("ai.generateObject", outer, until=3),
        span("ai.generateObject.doGenerate", inner, parent="ai.generateObject", at=1),
    )
    assert texts(admin) == ["Name a city", answer]
