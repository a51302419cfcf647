"""Fills a project in bulk with what months of use would leave, for counting and timing. Every signature verifies."""

import random
import uuid
from bisect import bisect
from collections import defaultdict
from datetime import timedelta

import numpy as np
from django.db import transaction
from django.utils import timezone

from core.embeddings.local import SMALL, best
from core.identities import Signed, extractor_of, identity_of, signer_of
from core.signing import timestamp
from extraction.models import Run
from goals.actions import create_goal
from knowledge.actions.claims import sign_claim
from knowledge.gaps.actions import report_gap
from knowledge.models import (
    Claim,
    Delivery,
    Embedding,
    Endorsement,
    Evidence,
    Item,
    Reference,
    Relation,
    Serving,
)
from knowledge.wording import Wording
from memory.models import Bookmark, Command, Resource
from packs.actions.packs import create_pack
from recurrence import models as recurrence
from recurrence.models import OUTCOMES, Repeat
from review.models import Decision, Promotion, Verdict
from review.queue.placing import facet
from traces.models import Conversation, Message

# Of every twenty items. Each comes from a conversation of its own.
FATES = ["pending"] * 2 + ["unnominated"] * 2 + ["rejected"] * 3 + ["approved"] * 13
DECIDED = {"approved": "approve", "rejected": "reject"}
SPEAKERS = [("human", "text"), ("agent", "tool_call"), ("tool", "tool_result"), ("agent", "text")]
WORDS = [
    f"{one}{other}" for one in ("ba", "ko", "mi", "tu", "re", "sol", "van") for other in map(str, range(400))
]
# In an order that their foreign keys allow.
TABLES = [
    *(Conversation, Message, Run, Command, Item, Claim, Item.goals.through, Embedding, Evidence),
    *(Reference, Resource, Promotion, Verdict, Decision, Endorsement, Relation, Delivery, Serving, Repeat),
]
DAYS = 120
SERVED_AT_ONCE = 10


class Crowd:
    """Half of the conversations are the actor's, and the others are shared among the `teammates`."""

    def __init__(self, actor, teammates=(), fates=FATES, goal=None):
        self.actor, self.project, self.fates = actor, actor.project, fates
        self.people = [actor] * max(len(teammates), 1) + list(teammates)
        self.chance = random.Random(self.project.items.count())
        self.goal = goal or create_goal(actor, name="Rules", instruction="Keep rules.")[0]
        self.extractor = extractor_of(self.project.id)
        self.keys = {who: signer_of(who) for who in (self.extractor, *map(identity_of, self.people))}
        self.model = best()

    def sentence(self, words=14):
        return " ".join(self.chance.choices(WORDS, k=words))

    def add_conversation(self, messages):
        whole, *turns = self._conversation(messages, self.actor.user, timezone.now())
        self._save([whole, *turns])
        return whole

    def add_items(self, count, texts=None, vectors=None):
        """With made-up words and random vectors, unless those are given."""
        self.project.refresh_from_db()
        if vectors is None:
            size = count, 384 if self.model == SMALL else 768
            vectors = np.random.default_rng(self.project.changes).normal(size=size)
        rows = []
        for number in range(count):
            at = timezone.now() - timedelta(days=2 + DAYS * self.chance.random())
            whole, *turns = self._conversation(4, self.chance.choice(self.people).user, at)
            rows += [whole, *turns, *self._reading(whole, turns)]
            text = texts[number] if texts else self.sentence()
            rows += self._item(self.fates[number % len(self.fates)], turns[0], text, vectors[number])
        self._save(rows)

    def add_servings(self, count):
        """Ten to a conversation, of items approved by then. The oldest items get most, as a team's main rules do."""
        items = list(self._served().values_list("id", "claim", "reviewed_at"))
        approved_at = [at for _, _, at in items]
        later = self.project.conversations.filter(started_at__gt=approved_at[SERVED_AT_ONCE]).exclude(
            owner=None
        )
        conversations = list(later.values_list("external_id", "owner", "started_at"))
        for start in range(0, count, 20_000):
            rows = []
            for _ in range(min(20_000, count - start) // SERVED_AT_ONCE):
                key, user_id, at = self.chance.choice(conversations)
                whom = {"project": self.project, "user_id": user_id, "conversation_key": key}
                channel = self.chance.choice(["search", "hook", "briefing"])
                rows.append(
                    delivery := Delivery(**whom, channel=channel, item_count=SERVED_AT_ONCE, created_at=at)
                )
                known, picked = bisect(approved_at, at), set()
                while len(picked) < SERVED_AT_ONCE:
                    picked.add(int(known * self.chance.random() ** 3))
                for position, (item_id, claim_id, _) in enumerate(items[number] for number in picked):
                    what = {"item_id": item_id, "claim_id": claim_id, "position": position}
                    rows.append(Serving(delivery_id=delivery.id, served_at=at, **what))
            self._save(rows)

    def add_disputes(self, count):
        calm = self._served().filter(endorsements=None, relations_in=None, relations_out=None).order_by("id")
        served, rows = list(calm[: 3 * count]), []
        for flagged, one, other in zip(served[::3], served[1::3], served[2::3], strict=True):
            rows.append(self._endorsement(flagged, "contradict", timezone.now()))
            rows.append(Relation(source=one, target=other, kind="contradicts"))
        self._save(rows)

    def add_repeats(self, count):
        """Each in a conversation of its own. The oldest items get most, and one in a hundred is still open."""
        served, rows = list(self._served()), []
        for number in range(count):
            item = served[int(len(served) * self.chance.random() ** 3)]
            at = item.reviewed_at + (timezone.now() - item.reviewed_at) * self.chance.random()
            whole, *turns = self._conversation(4, self.chance.choice(self.people).user, at)
            where = {
                "conversation": whole,
                "message": turns[0],
                "owner": whole.owner,
                "audience": "reviewers",
            }
            evidence = Evidence(
                item=item, quote=turns[0].text[:60], start=0, speaker="human", said_at=at, **where
            )
            reason = ("delivered", "nothing")[number % 2]
            judged = {"outcome": OUTCOMES[reason], "reason": reason, "is_open": number < 2 + count // 100}
            repeat = Repeat(project=self.project, item=item, evidence=evidence, said_at=at, **judged)
            rows += [whole, *turns, *self._reading(whole, turns), evidence, repeat]
            item.evidence_count += 1
        self._save(rows)
        Item.objects.bulk_update([one for one in served if one.evidence_count > 1], ["evidence_count"], 100)

    def add_gaps(self, count):
        """From each person in turn, as a person may have only so many waiting."""
        people = list({person.user.id: person for person in self.people}.values())
        for number in range(count):
            report_gap(people[number % len(people)], f"what about {uuid.uuid4().hex[:8]}?")

    def add_packs(self, count):
        served = list(self._served().values_list("id", flat=True))
        for _ in range(count):
            chosen = self.chance.sample(served, 20)
            create_pack(self.actor, name=self.sentence(2), description=self.sentence(), item_ids=chosen)

    def _served(self):
        """The crowd's own, which are back-dated, in order of approval."""
        earlier = timezone.now() - timedelta(days=1)
        return self.project.items.filter(tier="team", created_at__lt=earlier).order_by("reviewed_at")

    @transaction.atomic
    def _save(self, rows):
        by_table = defaultdict(list)
        for row in rows:
            by_table[type(row)].append(row)
        for table in TABLES:
            table.objects.bulk_create(by_table[table], ignore_conflicts=table is Resource)
        if by_table[Item]:
            self.project.save(update_fields=["changes"])
        if by_table[Message]:
            # Their commands and mentions need no reading out.
            for bookmark in (Bookmark, recurrence.Bookmark):
                bookmark.objects.update_or_create(id=1, defaults={"message_id": by_table[Message][-1].id})

    def _conversation(self, messages, owner, at):
        times = dict.fromkeys(("created_at", "started_at", "last_message_at", "updated_at"), at)
        named = {"external_id": uuid.uuid4().hex, "source": "claude-code", "title": self.sentence(5)}
        whole = Conversation(
            project=self.project, owner=owner, message_count=messages, settling=False, **named, **times
        )
        yield whole
        for number in range(messages):
            speaker, kind = SPEAKERS[number % len(SPEAKERS)]
            said = {"speaker": speaker, "kind": kind, "text": self.sentence(40), "written_at": at}
            yield Message(conversation=whole, position=number, key=number, **said)

    def _reading(self, whole, turns):
        at, version = whole.created_at, self.goal.current
        read = {"status": "produced", "new_items": 1, "tokens": 2000, "created_at": at, "finished_at": at}
        yield Run(goal=self.goal, version=version, conversation=whole, **read)
        ran = {"command": f"make {self.sentence(2)}", "output": turns[2].text, "outcome": "success"}
        whose = {"project": self.project, "owner": whole.owner, "created_at": at}
        yield Command(call=turns[1], result=turns[2], **ran, **whose)

    def _item(self, fate, message, text, vector):
        self.project.changes += 1
        at, owner, chance = message.written_at, message.conversation.owner, self.chance
        rank, tag, is_decided = round(chance.random(), 2), f"area{chance.randrange(10)}", fate in DECIDED
        item = Item(
            project=self.project,
            owner=owner,
            goal_version=self.goal.current,
            type="procedural" if chance.random() < 0.02 else "semantic",
            review=fate,
            tier="team" if fate == "approved" else "local",
            change=self.project.changes,
            **dict.fromkeys(("confidence", "rank"), rank),
            **dict.fromkeys(("evidence_count", "conversation_count", "people_count"), 1),
            **dict.fromkeys(("created_at", "updated_at"), at),
            reviewed_at=at + timedelta(days=1) if is_decided else None,
        )
        audience = {"unnominated": "owner", "approved": "everyone"}.get(fate, "reviewers")
        said = {"quote": message.text[:60], "start": 0, "speaker": "human", "said_at": at}
        where = {"conversation": message.conversation, "message": message, "owner": owner}
        evidence = Evidence(item=item, audience=audience, **said, **where)
        refs = (f"src/{chance.choice(WORDS)}.py",) if chance.random() < 0.1 else ()
        if refs and chance.random() < 0.2:
            item.refs_changed_at = timezone.now()
        wording = Wording(text[:40].strip(), text, (tag,), refs)
        key = self.keys[self.extractor]
        item.claim = claim = sign_claim(item, wording, self.extractor, quotes=[evidence.digest], key=key)
        claim.created_at = at
        yield from (item, claim, evidence, Item.goals.through(item_id=item.id, goal_id=self.goal.id))
        packed = (vector / np.linalg.norm(vector)).astype("<f2").tobytes()
        yield Embedding(claim=claim, model=self.model.name, vector=packed)
        for uri in refs:
            yield Reference(item=item, uri=uri)
            yield Resource(project=self.project, uri=uri, keeps_text=False, checked_at=at)
        if fate != "unnominated":
            yield from self._review(item, tag)
        if fate == "approved" and chance.random() < 0.3:
            since = timezone.now() - item.reviewed_at
            yield self._endorsement(item, "corroborate", item.reviewed_at + since * chance.random())

    def _review(self, item, tag):
        promotion = Promotion(
            project=self.project,
            item=item,
            nominated=item.claim,
            claim=item.claim,
            tier="team",
            status="accepted" if item.review == "approved" else item.review,
            approvals_needed=1,
            created_at=item.created_at,
            decided_at=item.reviewed_at,
            rank=item.rank,
            facets=facet("goal", self.goal.id) + facet("tag", tag) + facet("source", "claude-code"),
        )
        yield promotion
        if verdict := DECIDED.get(item.review):
            at, about = item.reviewed_at, {"promotion": promotion, "claim": item.claim}
            signed = self._sign(self.actor, "verdict", at, promotion_id=str(promotion.id), verdict=verdict)
            user = self.actor.user
            yield (given := Verdict(reviewer=user, verdict=verdict, created_at=at, **about, **signed))
            yield Decision(project=self.project, user=user, act=item.review, item=item, verdict=given)

    def _endorsement(self, item, verdict, at):
        person, about = self.chance.choice(self.people), {"claim_id": item.claim_id, "verdict": verdict}
        signed = self._sign(person, "endorsement", at, episodes=[], **about)
        return Endorsement(item=item, person=person.user, issued_at=at, **about, **signed)

    def _sign(self, person, context, at, **fields):
        key_id, signer = self.keys[identity_of(person)]
        return Signed(key_id, signer.sign(context, basis="", issued_at=timestamp(at), **fields)).columns


def pages_of(actor):
    """By name, the address of each page that grows with a project, under /p/SLUG/."""
    project = actor.project
    pending = project.promotions.filter(status="pending").order_by("-rank", "created_at", "id")
    first, deep = pending.first().id, pending[pending.count() * 9 // 10].id
    goal, item = (
        project.goals.earliest("created_at").id,
        project.items.filter(tier="team").order_by("change").last(),
    )
    favourite = project.items.filter(tier="team").earliest("reviewed_at")
    longest = project.conversations.order_by("-message_count").first()
    ticked = "&".join(f"pick={one.id}" for one in pending[:10])
    return {
        "overview": "overview",
        "queue": "review",
        "queue, far down": f"review/{deep}",
        "queue, by tag": "review?tag=area3",
        "queue, by goal and source": f"review?goal={goal}&source=claude-code",
        "queue, a filter that nothing fits": "review?tag=none",
        "queue, commons": "review?tier=commons",
        "similar items": f"review/{first}/similar",
        "ten ticked": f"review/chosen?{ticked}",
        "flagged": "review/flagged",
        "repeated": "review/repeated",
        "calibration": "calibration",
        "to nominate": "review/mine",
        "trail": "review/trail",
        "knowledge": "knowledge",
        **{
            f"knowledge, {shelf}": f"knowledge?show={shelf}"
            for shelf in ("unreviewed", "rejected", "archived")
        },
        "knowledge, by goal": f"knowledge?goal={goal}",
        "knowledge, by tag": "knowledge?tag=area3",
        "knowledge, searched": f"knowledge?q={'+'.join(item.claim.content.split()[:3])}",
        "item": f"knowledge/{item.id}",
        "item, the most served": f"knowledge/{favourite.id}",
        "served, one item": f"served?item={favourite.id}",
        "provenance": f"provenance/{item.id}",
        "provenance, the most served": f"provenance/{favourite.id}",
        "maintenance": "maintenance",
        **{f"maintenance, {kind}": f"maintenance?show={kind}" for kind in ("stale", "never_served")},
        "conversations": "conversations",
        "transcript": f"conversations/{longest.id}",
        "transcript, last page": f"conversations/{longest.id}?page={-(-longest.message_count // 100)}",
        "goals": "goals",
        "goal": f"goals/{goal}",
        "goal, failed runs": f"goals/{goal}?status=failed",
        "dry run": f"goals/{goal}/try",
        "backfill estimate": f"goals/{goal}/backfill",
        **{name: name for name in ("served", "commons", "packs", "sources", "settings")},
    }
