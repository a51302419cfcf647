"""One saying counts once, however many conversations hold a copy of it."""

from itertools import permutations

import pytest

from knowledge.models import Evidence
from tests.formats.rollouts import SUB_AGENT, header, id_at, turn, upload, written
from tests.formats.transcripts import chat, claude, codex_says
from tests.people import settle

RULE = "Always use pnpm to install packages."
PARENT = [*written(0, header()), *turn(1, RULE)]

pytestmark = pytest.mark.usefixtures("model")


def fork(minute, *own, **fields):
    return [*written(minute, header(minute, forked_from_id=id_at(0), **fields), *PARENT), *own]


def without_turns(records):
    """Early versions name no turns, so nothing shows where a fork's copy ends."""
    return [record for record in records if record["type"] != "event_msg"]


def learn(person, *files):
    """Each file is read before the next arrives."""
    goal = next(iter(person.list("goals")), None) or {"id": person.add_goal()}
    for records in files:
        upload(person, *records)
        person.post(f"goals/{goal['id']}/backfills")
        settle()
    [item] = person.list("items")
    return item


@pytest.mark.parametrize(
    "files",
    [
        *permutations([PARENT, fork(5)]),
        *permutations([PARENT, fork(5, *turn(6, "Look around."), source=SUB_AGENT)]),
        *permutations([without_turns(PARENT), without_turns(fork(5))]),
        [without_turns(fork(5)), without_turns(fork(7))],
        [fork(5, source=SUB_AGENT)],
    ],
)
def test_a_codex_fork_or_sub_agent_adds_no_saying(admin, files):
    item = learn(admin, *files)
    assert item["conversation_count"] == 1
    assert [quote["speaker"] for quote in item["evidence_refs"]] == ["human"]


def test_the_same_words_said_anew_in_a_fork_count(admin):
    referring = header(7, forked_from_id=id_at(0), history_base={"thread_id": id_at(0)})
    copying = written(3, header(3, forked_from_id=id_at(0)), header())
    files = PARENT, [*copying, *turn(4, RULE)], [*written(7, referring), *turn(8, RULE)]
    assert learn(admin, *files)["conversation_count"] == 3


def test_words_said_once_more_than_in_the_parent_are_no_copy(admin):
    learn(admin, without_turns(PARENT))
    records = without_turns(fork(5))
    learn(admin, records)
    assert learn(admin, [*records, *written(9, codex_says("user", RULE))])["conversation_count"] == 2


def test_a_teammates_fork_corroborates_nothing(admin, teammate):
    item = learn(admin, PARENT)
    admin.nominate(item["id"])
    upload(teammate, *fork(5))
    item = learn(admin, PARENT)
    assert (item["people_count"], item["trust"]["corroborations"]) == (1, 0)


def test_a_copy_that_the_model_quotes_differently_counts_once(admin):
    said = claude("user", f"{RULE} Nothing else works here.")
    item = learn(admin, [said])
    Evidence.objects.update(quote="Nothing else works here.")
    assert (
        learn(admin, [said | {"sessionId": "fork"}])["conversation_count"] == item["conversation_count"] == 1
    )


def test_undated_conversations_that_arrive_together_count_apart(admin):
    def three(name):
        return [
            {"conversation_id": f"{name}{number}", "messages": chat(RULE, "Done.")} for number in range(3)
        ]

    item = learn(admin, three("early"))
    assert item["conversation_count"] == 3
    admin.decide(admin.queue()[0]["id"])
    learn(admin, three("late"))
    assert sum(admin.get(f"items/{item['id']}/timeline")["repeats"].values()) == 5
