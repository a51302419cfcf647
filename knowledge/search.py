"""Each project's search index, kept in this process and caught up from the change counter.

The index only suggests ids. What may be shown is always checked against the database.
"""

import threading
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

import numpy as np
from django.db.models import QuerySet

from core import embeddings
from core.access import Actor
from core.errors import Unavailable
from core.models import Project
from core.roles import Ability
from knowledge.index import Index
from knowledge.models import Claim, Embedding, Item, Tier
from knowledge.queries import items_for, served_items
from knowledge.wording import Wording

# An item is in one group: served, else known to reviewers, else its owner's alone.
SERVED = "served"
REVIEWED = "reviewed"
ROWS_AT_ONCE = 256


class ProjectIndex:
    def __init__(self, project_id: Any) -> None:
        self.items = Item.objects.filter(project=project_id)
        self.index = Index()
        self.lock = threading.Lock()
        self.seen = 0
        # The first change that was indexed without a vector, because the embedding model could not be had.
        self.first_without_vector: int | None = None

    def catch_up(self) -> Index:
        computed: list[Embedding] = []
        with self.lock:
            if self.first_without_vector and embeddings.is_downloaded():
                self.seen, self.first_without_vector = self.first_without_vector - 1, None
            changed = self.items.filter(change__gt=self.seen).order_by("change")
            rows = changed.values(
                *("id", "change", "tier", "status", "review", "owner", "claim", "purged_at"),
                *("claim__title", "claim__content", "claim__tags"),
                *("claim__embedding__model", "claim__embedding__vector"),
            ).iterator()
            while batch := list(islice(rows, ROWS_AT_ONCE)):
                computed += self._put(batch)
        # After the lock is released: a thread that waits for it may hold the database's.
        _store(computed)
        return self.index

    def _put(self, rows: list[Any]) -> list[Embedding]:
        last = rows[-1]["change"]
        for row in rows:
            if row["purged_at"]:
                self.index.remove(str(row["id"]))
        rows = [row for row in rows if not row["purged_at"]]
        texts = {
            row["id"]: Wording(row["claim__title"], row["claim__content"], row["claim__tags"]).text
            for row in rows
        }
        missing = [row for row in rows if row["claim__embedding__model"] != embeddings.MODEL]
        fresh = dict(
            zip((row["id"] for row in missing), _embed([texts[row["id"]] for row in missing]), strict=True)
        )
        for row in rows:
            vector = fresh[row["id"]] if row["id"] in fresh else _unpack(row["claim__embedding__vector"])
            if vector is None:
                self.first_without_vector = self.first_without_vector or row["change"]
            self.index.put(str(row["id"]), texts[row["id"]], vector, _group(row))
        self.seen = last
        return [_pack(row["claim"], vector) for row in missing if (vector := fresh[row["id"]]) is not None]


_indexes: dict[Any, ProjectIndex] = {}


def search(actor: Actor, query: str, limit: int) -> list[Item]:
    """Approved, active items, best first."""
    actor.require(Ability.READ)
    return _search(actor.project, query, [SERVED], items_for(actor) & served_items(actor.project), limit)


def search_within(actor: Actor, query: str, items: QuerySet[Item], limit: int) -> list[Item]:
    """Among `items`, which may include unapproved ones."""
    # Some hits will be outside `items`.
    return _search(actor.project, query, _groups_of(actor.user.id), items, limit * 4)[:limit]


def neighbours(
    project: Project, owner_id: int | None, text: str, vector: np.ndarray | None, limit: int
) -> list[Item]:
    """The nearest items that this owner's lesson may be merged with: never another person's unnominated one."""
    hits = catch_up(project).neighbours(text, vector, groups=_groups_of(owner_id), limit=limit)
    return _in_order(Item.objects.select_related("claim"), hits)


def catch_up(project: Project) -> Index:
    if project.id not in _indexes:
        _indexes.setdefault(project.id, ProjectIndex(project.id))
    return _indexes[project.id].catch_up()


def vector_of(text: str) -> np.ndarray | None:
    """None while the embedding model cannot be had. The index then goes by keywords."""
    return _embed([text])[0]


def remember_vector(claim: Claim, vector: np.ndarray | None) -> None:
    if vector is not None:
        _store([_pack(claim.id, vector)])


def _search(
    project: Project, query: str, groups: Collection[str], items: QuerySet[Item], limit: int
) -> list[Item]:
    vector = vector_of(query)
    return _in_order(items, catch_up(project).search(query, vector, groups=groups, limit=limit))


def _in_order(items: QuerySet[Item], hits: Sequence[tuple[str, float]]) -> list[Item]:
    found = {str(item.id): item for item in items.filter(id__in=[key for key, _ in hits])}
    return [found[key] for key, _ in hits if key in found]


def _group(row: dict[str, Any]) -> str:
    if row["tier"] != Tier.LOCAL and row["status"] == Item.Status.ACTIVE:
        return SERVED
    return (
        REVIEWED
        if row["review"] != Item.Review.UNNOMINATED or row["owner"] is None
        else f"owner {row['owner']}"
    )


def _groups_of(owner_id: int | None) -> list[str]:
    return [SERVED, REVIEWED, f"owner {owner_id}"]


def _embed(texts: list[str]) -> Sequence[np.ndarray | None]:
    try:
        return list(embeddings.embed(texts)) if texts else []
    except Unavailable:
        return [None] * len(texts)


def _pack(claim_id: Any, vector: np.ndarray) -> Embedding:
    return Embedding(claim_id=claim_id, model=embeddings.MODEL, vector=vector.astype("<f2").tobytes())


def _unpack(packed: bytes) -> np.ndarray:
    return np.frombuffer(packed, "<f2").astype(np.float32)


def _store(vectors: list[Embedding]) -> None:
    Embedding.objects.bulk_create(
        vectors, update_conflicts=True, unique_fields=["claim"], update_fields=["model", "vector"]
    )
