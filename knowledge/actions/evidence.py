"""Attaching quotes to items. An item's words never change because of it."""

from django.utils import timezone

from core.speakers import Speaker
from knowledge.actions.endorsing import corroborate_by
from knowledge.models import Evidence, Item, Relation

# What repetition adds to extraction confidence in the queue's order, and how many repeats count.
PER_CONVERSATION = 0.15
PER_PERSON = 0.1
MOST_REPEATS = 3


def add_evidence(item: Item, evidence: Evidence, confidence: float) -> None:
    """Safe to repeat. The caller holds the project's lock."""
    # A resumed or forked transcript repeats its past under a new id, with the old times.
    if item.evidence.filter(said_at=evidence.said_at, quote=evidence.quote).exists():
        return
    # An agent may only be repeating what it was told, so its words are no repetition.
    if evidence.speaker != Speaker.AGENT:
        here = item.evidence.filter(conversation=evidence.conversation_id).exclude(speaker=Speaker.AGENT)
        item.conversation_count += not here.exists()
    if evidence.speaker == Speaker.HUMAN:
        item.people_count += not item.evidence.filter(owner=evidence.owner_id, speaker=Speaker.HUMAN).exists()
    evidence.item = item
    evidence.save()
    item.evidence_count += 1
    item.confidence = max(item.confidence, confidence)
    item.rank = (
        item.confidence
        + PER_CONVERSATION * _repeats(item.conversation_count)
        + PER_PERSON * _repeats(item.people_count)
    )
    if item.review == Item.Review.UNNOMINATED and evidence.audience != Evidence.Audience.OWNER:
        item.nominate_at = timezone.now()
    counted = ["evidence_count", "conversation_count", "people_count"]
    item.save(update_fields=[*counted, "confidence", "rank", "nominate_at"])
    # Words from a trace with no owner may be the same person's again.
    if evidence.speaker == Speaker.HUMAN and evidence.owner_id not in (None, item.owner_id):
        corroborate_by(item, evidence)


def link_contradiction(item: Item, other: Item) -> None:
    if not Relation.objects.filter(source=other, target=item, kind=Relation.Kind.CONTRADICTS).exists():
        Relation.objects.get_or_create(source=item, target=other, kind=Relation.Kind.CONTRADICTS)


def _repeats(count: int) -> int:
    return min(max(count - 1, 0), MOST_REPEATS)
