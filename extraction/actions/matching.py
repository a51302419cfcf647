"""Matching new words with the items that say the same or the opposite, whoever brought the words."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.db import transaction

from core.actions.projects import lock_project
from core.models import Project
from extraction.pipeline.judge import CONTRADICTS, SAME
from knowledge import search
from knowledge.indexing import Meaning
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
    join: Callable[[Item], T],
    add: Callable[[Meaning, list[Item]], T],
) -> T:
    """Ends in `settled`, which needs no model, in `join`, or in `add`, which is told the items that are opposed.

    Only `judge` runs outside the lock. Whatever another worker adds meanwhile is judged in another round.
    """
    meaning = search.meaning_of(project, wording.text)
    verdicts: dict[Any, str] = {}
    while True:
        with transaction.atomic():
            lock_project(project)
            if (outcome := settled()) is not None:
                return outcome
            near = nearest(meaning)
            if same := next((item for item in near if verdicts.get(item.claim_id) == SAME), None):
                return join(original_of(same))
            unjudged = [item.claim for item in near if item.claim_id not in verdicts]
            if not unjudged:
                return add(meaning, [item for item in near if verdicts[item.claim_id] == CONTRADICTS])
        judged = judge(wording.content, [claim.content for claim in unjudged])
        verdicts.update(zip((claim.id for claim in unjudged), judged, strict=True))


def original_of(item: Item) -> Item:
    """The item that this one was merged into, or else itself."""
    if item.status == Item.Status.ACTIVE:
        return item
    link = item.relations_out.filter(kind=Relation.Kind.DUPLICATES).select_related("target__claim").first()
    return link.target if link else item
