"""Attaching quotes to items. An item's words never change because of it."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy

from django.db.models import Max
from django.utils import timezone

from core.speakers import Speaker
from knowledge.actions.endorsing import corroborate_by
from knowledge.copies import is_known_saying
from knowledge.models import Endorsement, Evidence, Item, PurgedQuote, Relation

# What repetition adds to extraction confidence in the queue's order, and how many repeats count.
PER_CONVERSATION = 0.15
PER_PERSON = 0.1
MOST_REPEATS = 3
# Of a pushed or proposed item. No conversation here backs it, so it does not go ahead of what people have said.
UNBACKED_CONFIDENCE = 0.5
COUNTED = ("evidence_count", "conversation_count", "people_count", "rank")


def add_evidence(item: Item, evidence: Evidence, confidence: float) -> None:
    """Safe to repeat. The caller holds the project's lock."""
    _reconsider(item)
    if is_known_saying(item, evidence):
        return
    # An agent may only be repeating what it was told, so its words are no repetition.
    if evidence.speaker != Speaker.AGENT:
        here = item.evidence.filter(conversation=evidence.conversation_id, misattributed_at=None)
        item.conversation_count += not here.exclude(speaker=Speaker.AGENT).exists()
    if evidence.speaker == Speaker.HUMAN:
        item.people_count += not item.evidence.filter(owner=evidence.owner_id, speaker=Speaker.HUMAN).exists()
    evidence.item = item
    evidence.save()
    item.evidence_count += 1
    # Once decided it stays as the reviewer saw it, so that it can be set against their verdict.
    if item.review in (Item.Review.UNNOMINATED, Item.Review.PENDING):
        item.confidence = max(item.confidence, confidence)
    item.rank = _rank(item)
    if item.review == Item.Review.UNNOMINATED and evidence.audience != Evidence.Audience.OWNER:
        item.nominate_at = timezone.now()
    item.save(update_fields=[*COUNTED, "confidence", "nominate_at"])
    # Words from a trace with no owner may be the same person's again.
    if evidence.speaker == Speaker.HUMAN and evidence.owner_id not in (None, item.owner_id):
        corroborate_by(item, evidence)


def merge_evidence(item: Item, target: Item) -> list[int]:
    """Gives the target a copy of each quote, and returns their ids. The item keeps those that its claim names."""
    copies = []
    for original in item.evidence.order_by("id"):
        evidence = copy_of(original)
        evidence.audience, evidence.confidence = original.audience, None
        evidence.merged_from_id = original.merged_from_id or item.id
        add_evidence(target, evidence, target.confidence)
        copies += [evidence.pk] if evidence.pk else []
    return copies


def copy_of(original: Evidence) -> Evidence:
    """Not yet saved. A quote that was approved with one item has not been approved with another."""
    evidence = copy(original)
    evidence.pk, evidence.salt, evidence._state.adding = None, uuid.uuid4(), True
    evidence.cleared_at = None
    if evidence.audience == Evidence.Audience.EVERYONE:
        evidence.audience = Evidence.Audience.REVIEWERS
    return evidence


def copy_evidence(original: Evidence, item: Item) -> None:
    """Attaches the quote to the item as extraction would have, unless the item has it."""
    evidence = copy_of(original)
    if evidence.merged_from_id == item.id:
        evidence.merged_from = None
    file_copy(item, evidence, original)


def file_copy(item: Item, evidence: Evidence, original: Evidence) -> None:
    add_evidence(item, evidence, original.confidence or item.confidence or UNBACKED_CONFIDENCE)
    if evidence.pk:
        versions = list(original.found_by.select_related("goal"))
        evidence.found_by.set(versions)
        item.goals.add(*(version.goal for version in versions))


def detach_evidence(item: Item, quotes: Sequence[Evidence]) -> None:
    """Undoes `add_evidence`, for quotes that no claim names."""
    ids = [evidence.id for evidence in quotes]
    kept = item.evidence.exclude(id__in=ids)
    goals = set(item.evidence.filter(id__in=ids).values_list("found_by__goal", flat=True))
    goals -= {None, item.goal_version and item.goal_version.goal_id}
    goals -= set(kept.values_list("found_by__goal", flat=True).distinct())
    item.goals.remove(*item.goals.filter(id__in=goals))
    is_undecided = item.review in (Item.Review.UNNOMINATED, Item.Review.PENDING)
    if is_undecided and any(evidence.confidence == item.confidence for evidence in quotes):
        highest = kept.aggregate(highest=Max("confidence"))["highest"]
        if item.goal_version_id:
            item.confidence = highest or item.confidence
        elif item.confidence < 1:
            item.confidence = max(highest or 0, UNBACKED_CONFIDENCE)
        item.save(update_fields=["confidence"])
    withdraw_corroborations(item, ids)
    item.evidence.filter(id__in=ids).delete()
    recount_evidence(item)


def remove_evidence(quotes: Iterable[Evidence]) -> None:
    """Leaves a tombstone for each. The corroborations that rested on them go too."""
    by_item = defaultdict(list)
    for evidence in quotes:
        by_item[evidence.item_id].append(evidence)
    for item_id, gone in by_item.items():
        item, ids = Item.objects.get(id=item_id), [evidence.id for evidence in gone]
        PurgedQuote.objects.bulk_create(PurgedQuote(item=item, digest=evidence.digest) for evidence in gone)
        withdraw_corroborations(item, ids)
        item.evidence.filter(id__in=ids).delete()
        recount_evidence(item)


def withdraw_corroborations(item: Item, evidence_ids: list[int]) -> None:
    """Those that rest on these quotes. Each person's word before that counts again."""
    resting = Endorsement.objects.filter(evidence__in=evidence_ids)
    for lost in resting.filter(counts=True):
        earlier = item.endorsements.filter(
            person=lost.person_id, claim__original=lost.claim.original_id
        ).exclude(evidence__in=evidence_ids)
        Endorsement.objects.filter(id__in=earlier.order_by("-issued_at", "-id").values("id")[:1]).update(
            counts=True
        )
    resting.delete()


def recount_evidence(item: Item) -> None:
    counted = list(
        item.evidence.filter(misattributed_at=None).values_list("speaker", "conversation", "owner")
    )
    item.evidence_count = item.evidence.count()
    item.conversation_count = len({where for speaker, where, _ in counted if speaker != Speaker.AGENT})
    item.people_count = len({who for speaker, _, who in counted if speaker == Speaker.HUMAN})
    item.rank = _rank(item)
    item.save(update_fields=COUNTED)
    _reconsider(item)


def link_contradiction(item: Item, other: Item) -> None:
    if not Relation.objects.filter(source=other, target=item, kind=Relation.Kind.CONTRADICTS).exists():
        Relation.objects.get_or_create(source=item, target=other, kind=Relation.Kind.CONTRADICTS)


def repetition_in(item: Item) -> tuple[float, float]:
    """What other conversations, and other people, add to its rank."""
    return PER_CONVERSATION * _repeats(item.conversation_count), PER_PERSON * _repeats(item.people_count)


def _rank(item: Item) -> float:
    return item.confidence + sum(repetition_in(item))


def _reconsider(item: Item) -> None:
    """Its place in the queue may change, and so may its repeats."""
    if item.review != Item.Review.UNNOMINATED:
        item.nominate_at = item.recount_at = timezone.now()
        item.save(update_fields=["nominate_at", "recount_at"])


def _repeats(count: int) -> int:
    return min(max(count - 1, 0), MOST_REPEATS)
