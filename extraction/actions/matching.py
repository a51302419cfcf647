"""Matching new words with the items that say the same or the opposite, whoever brought the words."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Q

from core.actions.projects import lock_project
from core.models import Project
from extraction.pipeline.judge import CONTRADICTS, SAME, cannot_be_same
from knowledge import search
from knowledge.indexing import Meaning
from knowledge.merges import merge_of
from knowledge.models import Item, Relation
from knowledge.wording import Wording

T = TypeVar("T")


def match(
    project: Project,
    wording: Wording,
    *,
    settled: Callable[[], T | None],
    nearest: Callable[[Meaning], list[Item]],
    judge: Callable[[str, Sequence[str]], list[str]],
    join: Callable[[Item], T | None],
    add: Callable[[Meaning, list[Item]], T],
) -> T:
    """Ends in `settled`, which needs no model, in `join`, or in `add`, which is told the items that are opposed.

    `join` may decline with None. Only `judge` runs outside the lock.
    Whatever another worker adds meanwhile is judged in another round.
    """
    meaning = search.meaning_of(project, wording.text)
    verdicts: dict[Any, str] = {}
    while True:
        with transaction.atomic():
            lock_project(project)
            if (outcome := settled()) is not None:
                return outcome
            near = nearest(meaning)
            for same in (item for item in near if verdicts.get(item.claim_id) == SAME):
                if (outcome := join(same)) is not None:
                    return outcome
            unjudged = [item.claim for item in near if item.claim_id not in verdicts]
            if not unjudged:
                return add(meaning, [item for item in near if verdicts[item.claim_id] == CONTRADICTS])
        judged = judge(wording.content, [claim.content for claim in unjudged])
        verdicts.update(zip((claim.id for claim in unjudged), judged, strict=True))


def original_of(item: Item) -> Item:
    """The item that stands for this one after any number of merges and replacements, or else itself."""
    visited = {item.id}
    while (successor := _successor_of(item)) and successor.id not in visited:
        visited.add((item := successor).id)
    return item


def _successor_of(item: Item) -> Item | None:
    if item.status == Item.Status.ACTIVE:
        return None
    if merge := merge_of(item):
        return merge.target
    replacements = item.relations_in.filter(kind=Relation.Kind.SUPERSEDES, resolved_at=None)
    if not (link := replacements.select_related("source__claim").order_by("id").last()):
        return None
    # Whoever says the old rule again does not corroborate a replacement that says otherwise.
    between = Q(source=item, target=link.source) | Q(source=link.source, target=item)
    is_opposed = Relation.objects.filter(between, kind=Relation.Kind.CONTRADICTS).exists()
    return (
        None if is_opposed or cannot_be_same(item.claim.content, link.source.claim.content) else link.source
    )
