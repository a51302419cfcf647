"""Reading the commons. Nothing here may give out more of a publication than its id, claim and counts."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from core.embeddings import local
from core.errors import NotFound
from knowledge.index.hybrid import Index, Scope
from knowledge.models import Item, Publication
from knowledge.search import MOST_RANKED
from review.models import Commons

NO_ENTRY = "The commons has no such entry. Its project may have corrected or withdrawn it."
_ALL = "all"


@dataclass
class _CommonsIndex:
    index: Index = field(default_factory=Index)
    lock: threading.Lock = field(default_factory=threading.Lock)
    seen: int = 0


_indexes: dict[Any, _CommonsIndex] = defaultdict(_CommonsIndex)


def the_commons() -> Commons:
    return Commons.objects.get_or_create(id=1)[0]


def entries() -> QuerySet[Publication]:
    return Publication.objects.filter(retirement=None).select_related("claim").order_by("-created_at", "id")


def get_entry(entry_id: Any) -> Publication:
    if not (entry := entries().filter(id=entry_id).first()):
        raise NotFound(NO_ENTRY)
    return entry


def get_latest_entry(entry_id: Any) -> Publication:
    """That entry, or the correction that now stands in its place."""
    if not (entry := entries().filter(item__publications=entry_id).first()):
        raise NotFound(NO_ENTRY)
    return entry


def entry_of(item: Item) -> Publication | None:
    return entries().filter(item=item).first()


def get_entry_of(item: Item) -> Publication:
    if not (entry := entry_of(item)):
        raise NotFound("This item is not in the commons. Its entry may have been withdrawn.")
    return entry


def search_entries(query: str, start: int, end: int) -> list[Publication]:
    """A stretch of the entries that fit, the best first."""
    # Always on this machine: no project's cap pays for the commons, and anyone may search a public one.
    model = local.best()
    is_ready = model.is_ready()
    held = _indexes[the_commons().space, model.name, is_ready]

    def vector_of(text: str) -> Any:
        return model.embed([text])[0] if is_ready else None

    with held.lock:
        for entry in (
            Publication.objects.filter(change__gt=held.seen).select_related("claim").order_by("change")
        ):
            if entry.retirement_id:
                held.index.remove(str(entry.id))
            else:
                text = entry.claim.wording.text
                held.index.put(str(entry.id), text, vector_of(text), _ALL)
            held.seen = entry.change
    ranked = held.index.search(query, vector_of(query), Scope([_ALL]), limit=MOST_RANKED)
    hits = [key for key, _ in ranked[start:end]]
    return sorted(entries().filter(id__in=hits), key=lambda entry: hits.index(str(entry.id)))
