"""No sequence of calls raises a tier, or changes served words, without the verdicts that the policy demands.

Nor does an item leave service, or return to it, unless as many reviewers wanted that.
The machine keeps its own account of who was told that their approval of which words was taken.
"""

import random
import uuid
from collections import Counter, defaultdict
from contextlib import suppress

import pytest
from django.db import transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from core.errors import Conflict
from knowledge.models import Item
from review.actions.undoing import undo, undoable
from review.models import Promotion
from tests.people import Person, settle

ROLES = {
    "first": "admin",
    "second": "reviewer",
    "third": "reviewer",
    "teammate": "contributor",
    "viewer": "reader",
}
REVIEWERS = ["first", "second", "third"]
anyone = st.sampled_from(list(ROLES))
mostly_reviewers = st.sampled_from([*REVIEWERS, *ROLES])
pick = st.integers(0, 5)
seldom = st.sampled_from([False, False, False, True])
TIERS = st.sampled_from(["team", "commons"])


def round_of_verdicts(seed):
    """Who, on which promotion, and whether they reject, edit, are an agent or undo. Hypothesis alone repeats itself."""
    chance = random.Random(seed)
    voters = chance.choices([*REVIEWERS * 3, *ROLES], k=5)
    return [
        (who, chance.randrange(3), *(chance.random() < odds for odds in (0.07, 0.3, 0.1, 0.15)))
        for who in voters
    ]


votes = st.integers(0, 10**6).map(round_of_verdicts)


class Gate(RuleBasedStateMachine):
    def __init__(self, people, reached):
        super().__init__()
        self.people, self.reached = people, reached
        self.start = transaction.savepoint()
        self.policy = {"team": {"approvals": 1, "mode": "review"}, "commons": {"approvals": 1}}
        self.items, self.words = [], 0
        # By content: who wrote it, and whether a person said it in a conversation.
        self.authors, self.spoken = {}, set()
        # By promotion: the policy when it was opened, and the approvers of each wording.
        self.terms, self.approvers, self.rejected = {}, defaultdict(set), set()
        # By approved item: its status, and who has asked for the other status since it got this one.
        self.statuses, self.askers = {}, defaultdict(set)

    def teardown(self):
        transaction.savepoint_rollback(self.start)

    def send(self, who, method, path, body, agent=False):
        headers = {"Gleanwell-Agent": "codex"} if agent else {}
        response = getattr(self.people[who].api, method)(f"/api/v1/{path}", body, headers=headers)
        assert response.status_code < 500
        return response.json() if response.status_code < 300 and response.content else None

    def wording(self, who):
        self.words += 1
        content = f"Keep {self.words} spare."
        self.authors[content] = who
        return {"title": "Spares", "content": content}

    def item(self, number):
        return f"items/{self.items[number % len(self.items)]}"

    @initialize(seed=st.integers(0, 10**6))
    def begin(self, seed):
        """Starts some way in, so that short runs reach the commons too."""
        chance = random.Random(seed)
        self.change_policy("first", "team", chance.choice([1, 2, 2]), chance.choice(["review", "automatic"]))
        self.change_policy("first", "commons", chance.choice([1, 2]), "review")
        self.write(author := chance.choice(["teammate", *REVIEWERS]), False, True)
        for tier in ("team", "commons"):
            self.nominate(author, 0, tier)
            self.decide(round_of_verdicts(chance.random()))

    @rule(who=anyone, tier=TIERS, approvals=st.integers(1, 2), mode=st.sampled_from(["review", "automatic"]))
    def change_policy(self, who, tier, approvals, mode):
        if self.send(who, "patch", f"policies/{tier}", {"approvals": approvals, "mode": mode}):
            assert who == "first"
            self.policy[tier] = {"approvals": approvals, "mode": mode}

    @rule(who=anyone, agent=seldom, nominated=st.booleans())
    def write(self, who, agent, nominated):
        if item := self.send(who, "post", "items", self.wording(who) | {"tier": "team"}, agent):
            self.items.append(item["id"])
            if nominated:
                self.nominate(who, len(self.items) - 1, "team")

    @rule(who=anyone)
    def push(self, who):
        quotes = [{"quote": "I said so.", "speaker": "human", "said_at": "2026-01-01T00:00:00Z"}]
        if reply := self.send(
            who, "post", "pushes", self.wording(who) | {"local_id": uuid.uuid4(), "quotes": quotes}
        ):
            self.items.append(reply["item_id"])

    @rule()
    def converse(self):
        self.words += 1
        self.spoken.add(said := f"Always keep {self.words} spare workers running.")
        self.people["teammate"].say(said)
        settle()
        self.items += map(str, Item.objects.filter(claim__content=said).values_list("id", flat=True))
        self.nominate("teammate", len(self.items) - 1, "team")

    @rule(who=mostly_reviewers, number=pick, tier=TIERS)
    def nominate(self, who, number, tier):
        self.send(who, "post", f"{self.item(number)}/promotions", {"tier": tier})

    @rule(who=anyone, number=pick)
    def edit(self, who, number):
        self.send(who, "patch", self.item(number), self.wording(who) | {"tier": "commons"})

    @rule(who=anyone, number=pick, status=st.sampled_from(["active", "archived"]))
    def set_status(self, who, number, status):
        if self.send(who, "patch", self.item(number), {"status": status}):
            self.asked(who, self.items[number % len(self.items)], status)

    def asked(self, who, item_id, status):
        if self.statuses.get(item_id, status) != status:
            self.askers[item_id].add(who)

    @rule(seed=st.integers(0, 10**6))
    def ask_and_answer(self, seed):
        """Reviewers turn an approved item over by any door, and answer each other."""
        chance = random.Random(seed)
        for who in chance.choices([*REVIEWERS * 3, "teammate"], k=4) if self.statuses else ():
            waiting = self.people["first"].list("requests")
            if waiting and chance.random() < 0.7:
                self.answer(
                    who, chance.choice(waiting), chance.choice(["second"] * 3 + ["decline", "take_back"])
                )
            elif self.statuses[item_id := chance.choice(list(self.statuses))] == "archived":
                self.set_status(who, self.items.index(item_id), "active")
            elif self.send(who, "post", "maintenance/archive", {"id": item_id}):
                self.asked(who, item_id, "archived")
            self.every_change_of_status_was_agreed()

    def answer(self, who, request, answer):
        if self.send(who, "post", f"requests/{request['id']}/answers", {"answer": answer}):
            assert who in REVIEWERS
            self.reached[answer] += 1
            if answer == "second":
                self.askers[request["item_id"]].add(who)
            elif all(
                other["item_id"] != request["item_id"] for other in self.people["first"].list("requests")
            ):
                self.askers[request["item_id"]].clear()

    @rule(seed=st.integers(0, 10**6))
    def contest(self, seed):
        """A new item contradicts a served one, and reviewers choose between them, again and again."""
        chance = random.Random(seed)
        if not (served := [item_id for item_id, status in self.statuses.items() if status == "active"]):
            return
        rival, new = chance.choice(served), self.send("teammate", "post", "items", self.wording("teammate"))
        self.items.append(new["id"])
        self.send(
            "teammate", "post", f"items/{new['id']}/relations", {"kind": "contradicts", "item_id": rival}
        )
        promotion = self.send("teammate", "post", f"items/{new['id']}/promotions", {"tier": "team"})
        chosen = {}
        for who in chance.choices(REVIEWERS, k=4):
            choice = chance.choice(["keep", "replace", "replace", "neither"])
            body = {"verdict": "approve"} | ({} if choice == "neither" else {choice: [rival]})
            if reply := self.send(who, "post", f"promotions/{promotion['id']}/verdicts", body):
                chosen[who] = choice
                self.approvers[reply["id"], reply["content"]].add(who)
                self.reached["disagreed"] += reply["is_disagreed"]
                if reply["status"] == "accepted":
                    agreeing = {name for name in chosen if chosen[name] == choice}
                    assert len(agreeing) >= reply["approvals_needed"]
                    assert (Item.objects.get(id=rival).status == "archived") == (choice == "replace")
                    self.statuses[rival] = "archived" if choice == "replace" else "active"
        # A later round of verdicts would carry out choices that this rule has not counted.
        if self.send("first", "post", f"promotions/{promotion['id']}/verdicts", {"verdict": "reject"}):
            self.rejected.add(promotion["id"])

    @rule(number=pick, other=pick, verdict=st.sampled_from(["corroborate", "contradict"]), replaces=seldom)
    def endorse_or_supersede(self, number, other, verdict, replaces):
        for who in REVIEWERS:
            self.send(who, "post", f"{self.item(number)}/endorsements", {"verdict": verdict})
        if replaces:
            link = {"kind": "supersedes", "item_id": self.items[other % len(self.items)]}
            if self.send("second", "post", f"{self.item(number)}/relations", link):
                self.asked("second", link["item_id"], "archived")
        settle()

    @rule(votes=votes)
    def decide(self, votes):
        for who, number, rejects, edits, agent, undoes in votes:
            known = Promotion.objects.order_by("created_at").values_list("id", flat=True)
            if not (promotions := list(known.filter(status="pending") or known)):
                return
            body = {"verdict": "reject" if rejects else "approve"}
            body |= {"edit": self.wording(None)} if edits else {}
            if reply := self.send(
                who, "post", f"promotions/{promotions[number % len(promotions)]}/verdicts", body, agent
            ):
                assert who in REVIEWERS and not agent and reply["id"] not in self.rejected
                if rejects:
                    self.rejected.add(reply["id"])
                elif self.authors.get(reply["content"]) != who:
                    self.approvers[reply["id"], reply["content"]].add(who)
                if undoes:
                    self.undo(who)

    @rule(who=st.sampled_from(REVIEWERS))
    def undo(self, who):
        if last := undoable(actor := self.people[who].actor).first():
            replaced = last.undo.get("superseded", ())
            with suppress(Conflict):
                undo(actor, last.batch)
                self.reached["undone"] += 1
                # Taking back one's own approval also brings back what that approval replaced.
                for item_id in map(str, replaced):
                    self.statuses.pop(item_id, None)
                self.approvers[str(last.promotion_id), last.claim.content].discard(who)
                self.rejected.discard(str(last.promotion_id))

    def earned(self, item, tier, content):
        for promotion in item.promotions.all():
            terms = self.terms[promotion.id]
            if promotion.tier == tier and str(promotion.id) not in self.rejected:
                if len(self.approvers[str(promotion.id), content]) >= terms["approvals"]:
                    self.reached[tier, terms["approvals"]] += 1
                    return True
                if tier == "team" and terms["mode"] == "automatic" and content in self.spoken:
                    self.reached["automatic"] += 1
                    return not promotion.is_revision
        return False

    @invariant()
    def every_change_of_status_was_agreed(self):
        approved = Item.objects.exclude(tier="local").order_by("created_at").values_list("id", "status")
        statuses = {str(item_id): status for item_id, status in approved}
        for item_id, status in statuses.items():
            if self.statuses.get(item_id, status) != status:
                askers = self.askers.pop(item_id, set())
                assert askers <= set(REVIEWERS) and len(askers) >= self.policy["team"]["approvals"]
                self.reached[status, len(askers)] += 1
        self.statuses = statuses

    @invariant()
    def every_tier_was_earned(self):
        for promotion_id, tier in Promotion.objects.values_list("id", "tier"):
            self.terms.setdefault(promotion_id, self.policy[tier])
        for item in Item.objects.exclude(tier="local").select_related("claim").prefetch_related("promotions"):
            assert self.earned(item, "team", item.claim.content)
            entries = item.publications.filter(retirement=None).values_list("claim__content", flat=True)
            assert len(entries) == (item.tier == "commons")
            assert all(self.earned(item, "commons", content) for content in entries)


@pytest.mark.slow
def test_no_sequence_of_calls_raises_a_tier_without_its_verdicts(db, model, monkeypatch):
    people = {name: Person("acme", name, role) for name, role in ROLES.items()}
    people["first"].start_extracting()
    reached = Counter()

    def machine():
        # Each run is rolled back, and an index does not expect its counter to go back.
        monkeypatch.setattr("knowledge.indexing._indexes", {})
        return Gate(people, reached)

    limits = settings(
        max_examples=15,
        stateful_step_count=10,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=limits)
    assert {("team", 1), ("team", 2), ("commons", 1), "automatic", "undone"} <= reached.keys(), reached
    assert all(reached[step] for step in (("archived", 2), "second", "disagreed")), reached
