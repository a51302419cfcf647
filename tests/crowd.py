"""Fills a project in bulk, for counting and timing pages. The claims all carry one signature, so none verifies."""

import random
import uuid
from datetime import timedelta

import numpy as np
from django.db import transaction
from django.utils import timezone

from core.embeddings.local import SMALL
from core.identities import extractor_of, identity_of, sign
from core.signing import timestamp
from extraction.models import Run
from goals.actions import create_goal
from knowledge.actions.claims import sign_claim
from knowledge.models import Claim, Embedding, Endorsement, Evidence, Item, Relation
from knowledge.wording import Wording
from review.models import Promotion, Verdict
from review.queue.placing import facet
from traces.models import Conversation, Message

# Of every twenty items. Each five items come from a conversation of their own.
FATES = ["pending"] * 2 + ["unnominated"] * 2 + ["rejected"] * 3 + ["approved"] * 13
SPEAKERS = [("human", "text"), ("agent", "text"), ("agent", "tool_call"), ("tool", "tool_result")]
WORDS = [
    f"{one}{other}" for one in ("ba", "ko", "mi", "tu", "re", "sol", "van") for other in map(str, range(400))
]


class Crowd:
    def __init__(self, actor, fates=FATES):
        self.actor, self.project, self.fates, self.chance = actor, actor.project, fates, random.Random(0)
        self.goal, _ = create_goal(actor, name="Rules", instruction="Keep rules.")
        sample = sign_claim(Item(project=self.project), Wording("A", "B"), extractor_of(self.project.id))
        self.signed = {"key_id": sample.key_id, "body": sample.body, "signature": sample.signature}
        fields = {"promotion_id": "0", "verdict": "approve", "basis": "", "issued_at": timestamp()}
        self.verdict = sign(identity_of(actor), "verdict", **fields).columns

    def sentence(self, words=14):
        return " ".join(self.chance.choices(WORDS, k=words))

    def conversation(self, messages, at=None):
        """Not yet saved."""
        at = at or timezone.now()
        times = dict.fromkeys(("created_at", "started_at", "last_message_at", "updated_at"), at)
        named = {"external_id": uuid.uuid4().hex, "source": "claude-code", "title": self.sentence(5)}
        whole = Conversation(
            project=self.project,
            owner=self.actor.user,
            message_count=messages,
            settling=False,
            **named,
            **times,
        )
        turns = [
            Message(
                conversation=whole,
                position=n,
                key=n,
                speaker=who,
                kind=kind,
                text=self.sentence(40),
                written_at=at,
            )
            for n in range(messages)
            for who, kind in [SPEAKERS[n % 4]]
        ]
        return whole, turns

    def add_conversation(self, messages):
        whole, turns = self.conversation(messages)
        whole.save()
        Message.objects.bulk_create(turns)
        return whole

    @transaction.atomic
    def add_items(self, count):
        self.project.refresh_from_db()
        rows = {kind: [] for kind in (Conversation, Message, Run, Item, Claim, Item.goals.through)}
        rows |= {kind: [] for kind in (Embedding, Evidence, Promotion, Verdict)}
        for number in range(count):
            at = timezone.now() - timedelta(days=1 + 60 * self.chance.random())
            if number % 5 == 0:
                whole, turns = self.conversation(2, at)
                read = {"status": "produced", "new_items": 5, "tokens": 2000, "created_at": at}
                rows[Run].append(Run(goal=self.goal, version=self.goal.current, conversation=whole, **read))
                rows[Conversation].append(whole)
                rows[Message] += turns
            for row in self._item(self.fates[number % len(self.fates)], turns[0], at):
                rows[type(row)].append(row)
        for kind, made in rows.items():
            kind.objects.bulk_create(made)
        self.project.save(update_fields=["changes"])

    def add_disputes(self, count):
        served = list(
            self.project.items.filter(tier="team", endorsements=None, relations_in=None, relations_out=None)[
                : 3 * count
            ]
        )
        for flagged, one, other in zip(served[::3], served[1::3], served[2::3], strict=True):
            flag = {"person": self.actor.user, "verdict": "contradict", "issued_at": timezone.now()}
            Endorsement.objects.create(item=flagged, claim_id=flagged.claim_id, **flag, **self.verdict)
            Relation.objects.create(source=one, target=other, kind="contradicts")

    def _item(self, fate, message, at):
        self.project.changes += 1
        rank, tag, owner = round(self.chance.random(), 2), f"area{self.chance.randrange(10)}", self.actor.user
        item = Item(
            project=self.project,
            owner=owner,
            goal_version=self.goal.current,
            review=fate,
            tier="team" if fate == "approved" else "local",
            change=self.project.changes,
            **dict.fromkeys(("confidence", "rank"), rank),
            **dict.fromkeys(("evidence_count", "conversation_count", "people_count"), 1),
            **dict.fromkeys(("created_at", "updated_at"), at),
            reviewed_at=at if fate in ("approved", "rejected") else None,
        )
        words = {
            "title": self.sentence(5),
            "content": self.sentence(),
            "tags": [tag],
            "fingerprint": item.id.hex,
        }
        item.claim = claim = Claim(id=item.id.hex * 2, item=item, created_at=at, **words, **self.signed)
        vector = np.random.default_rng(item.change).normal(size=384)
        packed = (vector / np.linalg.norm(vector)).astype("<f2").tobytes()
        audience = {"unnominated": "owner", "approved": "everyone"}.get(fate, "reviewers")
        said = {
            "quote": message.text[:60],
            "start": 0,
            "speaker": "human",
            "said_at": at,
            "audience": audience,
        }
        yield from (item, claim, Item.goals.through(item_id=item.id, goal_id=self.goal.id))
        yield Embedding(claim=claim, model=SMALL.name, vector=packed)
        yield Evidence(item=item, conversation=message.conversation, message=message, owner=owner, **said)
        if fate == "unnominated":
            return
        promotion = Promotion(
            project=self.project,
            item=item,
            nominated=claim,
            claim=claim,
            tier="team",
            status="accepted" if fate == "approved" else fate,
            approvals_needed=1,
            created_at=at,
            rank=rank,
            facets=facet("goal", self.goal.id) + facet("tag", tag) + facet("source", "claude-code"),
        )
        yield promotion
        if fate != "pending":
            verdict = "approve" if fate == "approved" else "reject"
            yield Verdict(
                promotion=promotion,
                reviewer=owner,
                claim=claim,
                verdict=verdict,
                created_at=at,
                **self.verdict,
            )


def pages_of(actor):
    """By name, the address of each page that grows with a project, under /p/SLUG/."""
    project = actor.project
    pending = project.promotions.filter(status="pending").order_by("-rank", "created_at", "id")
    first, deep = pending.first().id, pending[pending.count() * 9 // 10].id
    goal, item = project.goals.get().id, project.items.filter(tier="team").order_by("change").last()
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
        "conversations": "conversations",
        "transcript": f"conversations/{longest.id}",
        "transcript, last page": f"conversations/{longest.id}?page={-(-longest.message_count // 100)}",
        "goals": "goals",
        "goal": f"goals/{goal}",
        "goal, failed runs": f"goals/{goal}?status=failed",
        "dry run": f"goals/{goal}/try",
        "scan": f"goals/{goal}/scan",
        **{name: name for name in ("served", "commons", "packs", "sources", "settings")},
    }
