"""Each project's search index, kept in this process and caught up from the change counter.

Words are always caught up before a search. Vectors follow, and until then an item is found by its words.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from django.db import close_old_connections
from django.db.models import CharField
from django.db.models.functions import Cast

from core.embeddings import Embedder, local
from core.embeddings.remote import RemoteModel
from core.errors import Unavailable
from core.models import Project
from knowledge.index.hybrid import Index
from knowledge.index.labels import labels_of
from knowledge.models import Item, Reference, Tier
from knowledge.vectors import chosen_model, unpack
from knowledge.wording import Wording

logger = logging.getLogger(__name__)

# An item is in one group: served, else known to reviewers, else its owner's alone.
SERVED = "served"
REVIEWED = "reviewed"
# How long a change of model may go unnoticed.
CHOICE_SECONDS = 1.0
# A search embeds this many new items itself, so that what was just approved is found by its meaning.
MOST_AT_ONCE = 200
AT_ONCE_SECONDS = 3
# An endpoint gets this long for a query. After a failure it is left alone for a while.
QUERY_SECONDS, PAUSE_SECONDS = 3, 30
WARMING_SECONDS = 2
_ROWS_AT_ONCE = 500
_CHANGES_AT_ONCE = 2000


class ProjectIndex:
    def __init__(self, project_id: Any) -> None:
        self.project_id = project_id
        self.items = Item.objects.filter(project=project_id)
        self.index = Index()
        self.model: Embedder = local.SMALL
        self._lock = threading.RLock()
        # The changes up to which the index has every item's words, and every item's vector.
        self._seen = self._vectors_through = 0
        self._chosen_at = self._paused_until = -np.inf

    def catch_up(self, *, may_embed: bool = True) -> None:
        with self._lock:
            self._follow_choice()
            self._read_changes()
            if self._vectors_through < self._seen:
                self._read_vectors(may_embed and isinstance(self.model, local.LocalModel))

    def embed(self, text: str) -> "Meaning":
        """With no vector while the model cannot be had."""
        model = self.model
        if text.strip() and time.monotonic() > self._paused_until:
            asked = replace(model, timeout_seconds=QUERY_SECONDS) if isinstance(model, RemoteModel) else model
            try:
                return model, asked.embed([text])[0]
            except Unavailable as problem:
                if not isinstance(model, local.LocalModel) or model.is_ready():
                    logger.warning(
                        "Searching by keywords for now (%s). `gleanwell doctor` says why.",
                        problem,
                    )
                    self._paused_until = time.monotonic() + PAUSE_SECONDS
        return model, None

    @contextmanager
    def comparing(self, meaning: "Meaning") -> Iterator[np.ndarray | None]:
        """The vector, if it is of the model that the index holds. That model stays meanwhile."""
        with self._lock:
            yield meaning[1] if meaning[0] == self.model else None

    def warm(self) -> None:
        """Reads every stored vector, in steps that searches can get between."""
        while True:
            before = self._vectors_through
            self.catch_up(may_embed=False)
            if self._vectors_through in (before, self._seen):
                return
            time.sleep(0.001)

    def _follow_choice(self) -> None:
        if time.monotonic() - self._chosen_at < CHOICE_SECONDS:
            return
        model, self._chosen_at = chosen_model(), time.monotonic()
        if model != self.model:
            self.index.forget_vectors(latin_only=isinstance(model, local.LocalModel))
            self.model, self._vectors_through, self._paused_until = model, 0, -np.inf

    def _read_changes(self) -> None:
        latest = Project.objects.values_list("changes", flat=True).get(id=self.project_id)
        while self._seen < latest:
            self._read_changes_through(min(latest, self._seen + _CHANGES_AT_ONCE))

    def _read_changes_through(self, latest: int) -> None:
        changed = self.items.filter(change__gt=self._seen, change__lte=latest)
        refs = defaultdict(list)
        for change, uri in Reference.objects.filter(item__in=changed).values_list("item__change", "uri"):
            refs[change].append(uri)
        rows = changed.annotate(key=_KEY).order_by("change").values(*_FACTS, *_WORDS, *_VECTOR)
        is_whole = self._vectors_through == self._seen
        for row in rows:
            has_vector = row["claim__embedding__model"] == self.model.name
            if row["purged_at"]:
                self.index.remove(_key(row["key"]))
            else:
                self.index.put(
                    _key(row["key"]),
                    Wording(*(row[name] for name in _WORDS)).text,
                    unpack(row["claim__embedding__vector"]) if has_vector else None,
                    _group(row),
                    labels_of(row["tier"], row["type"], row["claim__tags"], refs.get(row["change"], ())),
                )
                is_whole &= has_vector
            if is_whole:
                self._vectors_through = row["change"]
        self._seen = latest
        if is_whole:
            self._vectors_through = latest

    def _read_vectors(self, may_embed: bool) -> None:
        """One step's worth. Many missing vectors are left to the background job."""
        behind = self.items.filter(change__gt=self._vectors_through, change__lte=self._seen, purged_at=None)
        ordered = behind.annotate(key=_KEY).order_by("change").values_list("key", "change", *_VECTOR)
        rows = list(ordered[:_ROWS_AT_ONCE])
        missing = sum(name != self.model.name for _, _, name, _ in rows)
        deadline = time.monotonic() + AT_ONCE_SECONDS
        with suppress(Unavailable):
            for key, change, name, packed in rows:
                if name == self.model.name:
                    self.index.set_vector(_key(key), unpack(packed))
                elif may_embed and missing <= MOST_AT_ONCE and time.monotonic() < deadline:
                    self.index.set_vector(_key(key), self.model.embed([self.index.text_of(_key(key))])[0])
                else:
                    return
                self._vectors_through = change
            if len(rows) < _ROWS_AT_ONCE:
                self._vectors_through = self._seen


Meaning = tuple[Embedder, np.ndarray | None]

# As text, because making a UUID of each takes a tenth of the time to fill an index.
_KEY = Cast("id", CharField())
_FACTS = "key", "change", "tier", "type", "status", "review", "owner", "purged_at"
_WORDS = "claim__title", "claim__content", "claim__tags"
_VECTOR = "claim__embedding__model", "claim__embedding__vector"
_indexes: dict[Any, ProjectIndex] = {}


def index_of(project_id: Any) -> ProjectIndex:
    return _indexes.get(project_id) or _indexes.setdefault(project_id, ProjectIndex(project_id))


def groups_of(owner_id: int | None) -> list[str]:
    return [SERVED, REVIEWED, f"owner {owner_id}"]


def keep_warm() -> None:
    """Never returns. Spares the first search after a restart, an import or a change of model the wait."""
    loaded: Embedder | None = None
    while True:
        try:
            for project_id in Project.objects.filter(changes__gt=0).values_list("id", flat=True):
                index = index_of(project_id)
                index.warm()
                if index.model != loaded and isinstance(index.model, local.LocalModel):
                    loaded = index.model if index.embed("ready")[1] is not None else None
        except Exception as error:  # A search that needs the index meets the same fault, and reports it.
            logger.warning("Could not catch up the search index: %s", error)
        close_old_connections()
        time.sleep(WARMING_SECONDS)


def _key(item_id: str) -> str:
    """A UUID's `hex`. PostgreSQL writes it with hyphens."""
    return item_id.replace("-", "")


def _group(row: dict[str, Any]) -> str:
    if row["tier"] != Tier.LOCAL and row["status"] == Item.Status.ACTIVE:
        return SERVED
    is_known = row["review"] != Item.Review.UNNOMINATED or row["owner"] is None
    return REVIEWED if is_known else f"owner {row['owner']}"
