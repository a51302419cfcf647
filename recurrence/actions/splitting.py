"""Not a repeat: undoing a wrong merge, whether a model or a reviewer made it. No model is called.

Each function gives the item that the swallowed lesson now has. The actor may not be allowed to see it.
"""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q

from core.access import Actor, get_or_refuse
from core.actions.projects import lock_project
from core.batches import Batch
from core.errors import Conflict, Forbidden
from core.identities import extractor_of, project_itself
from core.roles import Ability
from core.versions import require_version
from extraction.actions.matching import original_of
from extraction.actions.merging import items_worded, refile_in_logs
from knowledge.actions.claims import sign_claim
from knowledge.actions.evidence import copy_of, file_copy
from knowledge.actions.items import create_item
from knowledge.merges import merge_of, twins_of
from knowledge.models import Evidence, Item, Split
from knowledge.queries import get_item, private_repeats, quotes_open_to, state_of_quotes
from knowledge.wording import LONGEST_CONTENT, Wording, clean_wording
from memory.text import title_of
from recurrence.queries import repeats_for, waiting_as
from review.actions.editing import may_manage
from review.actions.nominating import nominate_items
from review.actions.restoring import bring_back
from review.actions.unmerging import move_quotes
from review.queries import require_person
from review.trail.recording import Act, record

SPLITS_A_SWEEP = 100


@transaction.atomic
def split_quote(actor: Actor, item_id: Any, quote_id: int, version: str | None = None) -> Item:
    """For a reviewer who may read the quote, and for whoever said it."""
    require_person(actor, Ability.CONTRIBUTE)
    lock_project(actor.project)
    if lesson := _split_before(actor, item=item_id, quote_id=quote_id):
        return lesson
    item = get_item(actor, item_id)
    readable = Q() if actor.can(Ability.ADMINISTER) else quotes_open_to(actor)
    evidence = get_or_refuse(item.evidence.filter(readable), id=quote_id)
    is_own = evidence.owner_id == actor.user.id
    if not (is_own or actor.can(Ability.REVIEW)):
        raise Forbidden("Only a reviewer, or whoever said it, can split a quote off.")
    require_version(version, item.state, "This item")
    if evidence.is_source_of(item):
        raise Conflict(
            "The item was made from this quote. Split the other quotes off, or edit the item.",
            code="first_quote",
        )
    lesson = _split(actor, evidence, undoes_merge=actor.can(Ability.REVIEW))
    # The trail would tell everyone that this person had said something in private.
    if not (is_own and evidence.audience == Evidence.Audience.OWNER):
        _record(actor, item, lesson)
    Split.objects.filter(item=item, quote_id=quote_id).update(user=actor.user)
    return lesson


@transaction.atomic
def split_repeat(actor: Actor, repeat_id: int, version: str | None = None) -> Item:
    """The same, for the quote of a repeat."""
    require_person(actor, Ability.CONTRIBUTE)
    lock_project(actor.project)
    if lesson := _split_before(actor, repeat_id=repeat_id):
        return lesson
    repeat = get_or_refuse(repeats_for(actor).filter(project=actor.project), id=repeat_id)
    lesson = split_quote(actor, repeat.item_id, repeat.evidence_id, version)
    Split.objects.filter(item=repeat.item_id, quote_id=repeat.evidence_id).update(repeat_id=repeat_id)
    return lesson


@transaction.atomic
def split_private_quotes(actor: Actor, item_id: Any, version: str | None = None, outcome: str = "") -> int:
    """Those that a reviewer knows only by their number, which is all that they learn here too.

    `outcome` keeps to the repeats that wait on that list.
    """
    require_person(actor)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    if not (quotes := private_repeats(actor, [item], waiting_as(outcome) if outcome else Q())[item.id]):
        return 0
    require_version(version, state_of_quotes(quotes), "The list of private quotes")
    for quote in quotes:
        # Undoing a merge takes several at once.
        if evidence := item.evidence.filter(id=quote.id).first():
            _split(actor, evidence, undoes_merge=False)
    record(actor.user.id, Act.STRUCK_REPEAT, item)
    return len(quotes)


@transaction.atomic
def split_item(actor: Actor, item_id: Any, version: str | None = None) -> Item:
    """Brings back an item that was merged into another. An agent's proposal has no quote to do that by."""
    require_person(actor, Ability.CONTRIBUTE)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    if not (actor.can(Ability.REVIEW) or may_manage(actor, item)):
        raise Forbidden("Only a reviewer, or the item's owner, can undo its merge.")
    if not (merge := merge_of(item)):
        if Split.objects.filter(lesson=item).exists():
            return item
        raise Conflict("This item has not been merged into another.", code="not_merged")
    require_version(version, item.state, "This item")
    bring_back(actor, item)
    if _nominated(item).review != Item.Review.UNNOMINATED:
        _record(actor, merge.target, item)
    return item


def finish_splits() -> None:
    """Of the repeats that were struck out before splitting existed, which a migration lists."""
    unfinished = Split.objects.filter(lesson=None).order_by("id")
    split_struck_quotes(split_struck_quotes.ids_in(unfinished)[:SPLITS_A_SWEEP])


@Batch
def split_struck_quotes(ids: Sequence[Any]) -> None:
    for split in Split.objects.filter(id__in=ids, lesson=None).select_related("item__project"):
        with transaction.atomic():
            lock_project(split.item.project)
            evidence = Evidence.objects.filter(id=split.quote_id or 0).first()
            if evidence and not evidence.is_source_of(evidence.item):
                _split(None, evidence, undoes_merge=True)
                Split.objects.filter(quote_id=split.quote_id).update(repeat_id=split.repeat_id)
            split.delete()


def _split_before(actor: Actor, **lookup: Any) -> Item | None:
    """Asking again gives the same answer, though the quote is no longer there."""
    splits = Split.objects.filter(item__project=actor.project, lesson__isnull=False, **lookup)
    if not actor.can(Ability.REVIEW):
        splits = splits.filter(Q(user=actor.user) | Q(lesson__owner=actor.user))
    split = splits.select_related("lesson__claim").first()
    return split.lesson if split else None


def _split(actor: Actor | None, evidence: Evidence, *, undoes_merge: bool) -> Item:
    """A quote that came with a merged item brings that item back.

    Without `undoes_merge`, a quote that only repeated the merged item leaves alone, and the merge stands.
    """
    source = evidence.merged_from
    if source and merge_of(source):
        original = twins_of(evidence).filter(item=source).first()
        is_same_lesson = (original and (undoes_merge or original.is_source_of(source))) or (
            evidence.lesson_content and _wording_of(evidence).fingerprint == source.claim.fingerprint
        )
        if is_same_lesson:
            bring_back(actor, source)
            return _nominated(source)
    # The original, if merges have copied it, knows how it was extracted.
    quotes = [evidence]
    if source:
        related = twins_of(evidence).filter(Q(item=source) | Q(merged_from=source)).order_by("id")
        quotes = [quote for quote in related if not quote.is_source_of(quote.item)]
    elif evidence.item.status == Item.Status.ARCHIVED:
        quotes += twins_of(evidence).filter(merged_from=evidence.item)
    lesson = _item_for(quotes[0], evidence.item)
    for quote in quotes:
        quote.merged_from = None
    refile_in_logs(evidence, lesson)
    move_quotes(quotes, lesson)
    return _nominated(lesson)


def _nominated(lesson: Item) -> Item:
    """By the usual rules, but without waiting for the sweep, so that the reply can say where the lesson stands."""
    nominate_items.function([lesson.id])
    lesson.refresh_from_db()
    return lesson


def _item_for(evidence: Evidence, left: Item) -> Item:
    """One that has the lesson's very words already, or else a new one, as extraction would have made it."""
    wording = _wording_of(evidence)
    for known in items_worded(left.project_id, evidence.owner_id, wording):
        if (lesson := original_of(known)) != original_of(left):
            return lesson
    lesson = Item(
        project=left.project,
        owner_id=evidence.owner_id,
        goal_version=evidence.found_by.order_by("id").first() or left.goal_version,
        confidence=0,
    )
    # No policy approves what the extractor has not signed, so a bare or withheld quote is read by a person.
    signer = extractor_of if evidence.lesson_content and not evidence.is_withheld else project_itself
    first = copy_of(evidence)
    create_item(sign_claim(lesson, wording, signer(left.project_id), quotes=[first.digest]))
    first.lesson_title, first.lesson_content, first.merged_from = "", "", None
    file_copy(lesson, first, evidence)
    if lesson.goal_version:
        lesson.goals.add(lesson.goal_version.goal)
    return lesson


def _wording_of(evidence: Evidence) -> Wording:
    """Where the extracted wording was not kept, the person's own words stand in for it."""
    if evidence.lesson_content:
        return Wording(evidence.lesson_title, evidence.lesson_content)
    return clean_wording(title_of(evidence.quote) or "Untitled", evidence.quote[:LONGEST_CONTENT])


def _record(actor: Actor, item: Item, lesson: Item) -> None:
    if lesson.review == Item.Review.UNNOMINATED:
        record(actor.user.id, Act.STRUCK_REPEAT, item)
    else:
        record(actor.user.id, Act.SPLIT, item, lesson)
