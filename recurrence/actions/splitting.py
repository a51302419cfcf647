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
from core.identities import project_itself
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
    lesson = _lesson_in(evidence, undoes_merge=actor.can(Ability.REVIEW))
    # The trail would tell everyone that this person had said something in private.
    if not (is_own and evidence.audience == Evidence.Audience.OWNER):
        record(actor.user.id, Act.SPLIT, item, lesson)
    _move(actor, evidence, lesson)
    Split.objects.filter(item=item, quote_id=quote_id).update(user=actor.user)
    return lesson


@transaction.atomic
def split_repeat(actor: Actor, repeat_id: int, version: str | None = None) -> Item:
    """`split_quote`, for the quote of a repeat."""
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
    """Splits off the quotes that the reviewer may not read, and gives only their number.

    `outcome` keeps to the repeats that wait on that list.
    """
    require_person(actor)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    if not (quotes := private_repeats(actor, [item], waiting_as(outcome) if outcome else Q())[item.id]):
        return 0
    require_version(version, state_of_quotes(quotes), "The list of private quotes")
    record(actor.user.id, Act.STRUCK_REPEAT, item)
    for quote in quotes:
        # Bringing back a merged item takes several quotes at once.
        if evidence := item.evidence.filter(id=quote.id).first():
            _move(actor, evidence, _lesson_in(evidence, undoes_merge=False))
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
    if item.review != Item.Review.UNNOMINATED:
        record(actor.user.id, Act.SPLIT, merge.target, item)
    bring_back(actor, item)
    _nominate_now(item)
    return item


def finish_splits() -> None:
    """Splits off the repeats that version 0.1.0 only struck out. A migration lists them."""
    unfinished = Split.objects.filter(lesson=None).order_by("id")
    split_struck_quotes(split_struck_quotes.ids_in(unfinished)[:SPLITS_A_SWEEP])


@Batch
def split_struck_quotes(ids: Sequence[Any]) -> None:
    for split in Split.objects.filter(id__in=ids, lesson=None).select_related("item__project"):
        with transaction.atomic():
            lock_project(split.item.project)
            evidence = Evidence.objects.filter(id=split.quote_id or 0).first()
            if evidence and not evidence.is_source_of(evidence.item):
                _move(None, evidence, _lesson_in(evidence, undoes_merge=True))
                Split.objects.filter(quote_id=split.quote_id).update(repeat_id=split.repeat_id)
            split.delete()


def _split_before(actor: Actor, **lookup: Any) -> Item | None:
    """Asking again gives the same answer, though the quote is no longer there."""
    splits = Split.objects.filter(item__project=actor.project, lesson__isnull=False, **lookup)
    if not actor.can(Ability.REVIEW):
        splits = splits.filter(Q(user=actor.user) | Q(lesson__owner=actor.user))
    split = splits.select_related("lesson__claim").first()
    return split.lesson if split else None


def _lesson_in(evidence: Evidence, *, undoes_merge: bool) -> Item:
    """The merged item that the quote came with, or else an item for the quote's own wording.

    Without `undoes_merge`, a quote that only repeated the merged item leaves alone, and the merge stands.
    """
    source = evidence.merged_from
    if source and merge_of(source):
        original = twins_of(evidence).filter(item=source).first()
        if original and (undoes_merge or original.is_source_of(source)):
            return source
        if evidence.lesson_content and _wording_of(evidence).fingerprint == source.claim.fingerprint:
            return source
    return _item_for(_with_copies(evidence)[0], evidence.item)


def _move(actor: Actor | None, evidence: Evidence, lesson: Item) -> None:
    if lesson == evidence.merged_from and merge_of(lesson):
        bring_back(actor, lesson)
    else:
        quotes = _with_copies(evidence)
        for quote in quotes:
            quote.merged_from = None
        refile_in_logs(evidence, lesson)
        move_quotes(quotes, lesson)
    _nominate_now(lesson)


def _with_copies(evidence: Evidence) -> list[Evidence]:
    """The quote on every item that merges have taken it to. The original, which knows its goal, comes first."""
    home = evidence.merged_from_id or evidence.item_id
    twins = twins_of(evidence).filter(Q(item=home) | Q(merged_from=home)).order_by("id")
    return [quote for quote in twins if not quote.is_source_of(quote.item)]


def _nominate_now(lesson: Item) -> None:
    """By the usual rules, but without waiting for the sweep, so that the reply can say where the lesson stands."""
    nominate_items.function([lesson.id])
    lesson.refresh_from_db()


def _item_for(evidence: Evidence, left: Item) -> Item:
    """An item that has the lesson's very words already, or else a new item."""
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
    first = copy_of(evidence)
    # Nothing has checked the lesson for conflicts, and it often opposes the item that swallowed it.
    # No policy approves a claim that the project signed, so a person reads it.
    create_item(sign_claim(lesson, wording, project_itself(left.project_id), quotes=[first.digest]))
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
