"""Searches for each gap again after approved knowledge has changed.

A search also finds items that only share a word with it, so a find is a suggestion. A gap goes by itself only
if nobody has reported it and the item holds every one of its words.
"""

import threading
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from cachetools import LRUCache
from django.db.models import Exists, F, Min

from core import jobs
from core.batches import Batch
from core.models import Project
from knowledge.gaps.queries import REPORTED
from knowledge.index.hybrid import Scope
from knowledge.index.terms import query_terms, terms
from knowledge.indexing import SERVED, Meaning, ProjectIndex, index_of
from knowledge.models import Gap, Item
from knowledge.queries import served_items

# In one turn, so that a worker is soon free for more urgent jobs.
AT_ONCE = 50
# By key. Every approval has every gap looked at again, and embedding is most of that work.
_meanings: LRUCache[str, Meaning] = LRUCache(5000)
_meanings_lock = threading.Lock()


def schedule_closing() -> None:
    gaps = check_gaps.ids_in(Gap.objects.exclude(text=""))
    oldest = dict(gaps.values_list("project").annotate(Min("change")))
    for project in Project.objects.filter(id__in=oldest):
        if served_items(project).filter(change__gt=oldest[project.id]).exists():
            # One lane for all, so that they take up one thread.
            job = jobs.new_job(
                f"{__name__}.HANDLER", project.id, jobs.Priority.BULK, lane="gaps", group="gaps"
            )
            jobs.enqueue([job])


def close_answered(project_id: str) -> None:
    unchecked = Gap.objects.filter(project=UUID(project_id), change__lt=F("project__changes")).exclude(
        text=""
    )
    due = list(check_gaps.ids_in(unchecked).order_by("change", "id")[:AT_ONCE])
    check_gaps(due)
    if len(due) == AT_ONCE:
        raise jobs.Later(0)


@Batch
def check_gaps(ids: Sequence[Any]) -> None:
    """Gaps of one project."""
    if not (due := list(Gap.objects.filter(id__in=ids).exclude(text=""))):
        return
    project = due[0].project
    index = index_of(project.id)
    index.catch_up()
    for gap in due:
        if not (item := _best_find(index, gap)) or item.change <= gap.change:
            continue
        searches = project.gaps.filter(key=gap.key)
        if query_terms(gap.text) <= terms(item.claim.wording.text):
            searches.exclude(Exists(searches.filter(REPORTED))).delete()
        searches.update(likely_answer=item)
    unchecked = project.gaps.filter(change__lt=project.changes).exclude(text="")
    unchecked.filter(key__in=[gap.key for gap in due]).update(change=project.changes)


def _best_find(index: ProjectIndex, gap: Gap) -> Item | None:
    with _meanings_lock:
        meaning = _meanings.get(gap.key)
    if not meaning or meaning[0] != index.model:
        meaning = index.embed(gap.text)
    if meaning[1] is not None:
        with _meanings_lock:
            _meanings[gap.key] = meaning
    with index.comparing(meaning) as vector:
        hits = index.index.search(gap.text, vector, Scope([SERVED]), limit=1)
    return served_items(gap.project).filter(id=hits[0][0]).first() if hits else None


HANDLER = jobs.Handler(close_answered)
