"""Which model embeds items, and the background job that stores their vectors."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core import jobs, vault
from core.actions.projects import lock_project
from core.batches import Batch
from core.embeddings import Embedder, local
from core.embeddings.remote import LONGEST_TEXT, Rejected, RemoteModel, ReplyLost
from core.endpoints import Obstacle
from core.errors import Unavailable
from core.models import EmbeddingEndpoint, Job, Project
from core.spending import CappedLedger
from core.text import tokens_in
from knowledge.models import Claim, Embedding, Item

logger = logging.getLogger(__name__)

TEXTS_AT_ONCE = 32
# The job then makes way for more urgent ones.
TURN_SECONDS = 10
RETRY_SECONDS = 30
_HANDLER = f"{__name__}.HANDLER"

# By project: the model, and the change up to which every item has its vector.
_complete: dict[Any, tuple[str, int]] = {}


def chosen_model() -> Embedder:
    """Raises Unavailable if the endpoint's key cannot be read."""
    if not (endpoint := EmbeddingEndpoint.objects.first()):
        return local.best()
    api_key = vault.unseal(endpoint.sealed_api_key).decode()
    return RemoteModel(endpoint.base_url, api_key, endpoint.model, bytes(endpoint.centre))


def lacking(model: Embedder) -> QuerySet[Item]:
    # A machine that is still fetching the large model must not replace its vectors with the small one's.
    names = [model.name, local.wanted().name] if model == local.SMALL else [model.name]
    return Item.objects.filter(purged_at=None).exclude(claim__embedding__model__in=names)


@dataclass(frozen=True)
class Progress:
    model: Embedder
    is_local: bool
    done: int
    total: int
    is_waiting: bool


def progress() -> Progress:
    model, total = chosen_model(), Item.objects.filter(purged_at=None).count()
    is_waiting = Job.objects.filter(handler=_HANDLER, due_at__gt=timezone.now()).exists()
    return Progress(
        model, isinstance(model, local.LocalModel), total - lacking(model).count(), total, is_waiting
    )


def store(model: Embedder, vectors: dict[str, np.ndarray | None]) -> None:
    """By claim id. None says that the model will not take the text. The caller holds the project's lock."""
    # A vector gives away much of its text, so none may be stored after a purge.
    unpurged = Claim.objects.filter(id__in=vectors).exclude(content="").values_list("id", flat=True)
    rows = [Embedding(claim_id=one, model=model.name, vector=_pack(vectors[one])) for one in unpurged]
    Embedding.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["claim"], update_fields=["model", "vector"]
    )


def unpack(packed: bytes) -> np.ndarray | None:
    return np.frombuffer(packed, "<f2").astype(np.float32) if len(packed) else None


def schedule_embedding() -> None:
    model = chosen_model()
    if isinstance(model, local.LocalModel) and not model.is_ready():
        return
    under_way = set(Job.objects.filter(handler=_HANDLER).values_list("subject", flat=True))
    for project_id, changes in Project.objects.values_list("id", "changes"):
        name, through = _complete.get(project_id, ("", 0))
        through = through if name == model.name else 0
        if through == changes or _subject(project_id) in under_way:
            continue
        if embed_batch.ids_in(lacking(model).filter(project=project_id, change__gt=through)).exists():
            jobs.enqueue([jobs.new_job(_HANDLER, _subject(project_id), jobs.Priority.LIVE)])
        else:
            _complete[project_id] = model.name, changes


def embed_items(subject: str) -> None:
    """In the order of their changes, which is how indexes look for the results."""
    deadline, through = time.monotonic() + TURN_SECONDS, 0
    with _waiting_for_model():
        items = lacking(chosen_model()).filter(project=UUID(subject.split()[0]))
    due = embed_batch.ids_in(items).order_by("change").values_list("id", "change")
    while time.monotonic() < deadline and (batch := dict(due.filter(change__gt=through)[:TEXTS_AT_ONCE])):
        embed_batch(batch)
        through = max(batch.values())


HANDLER = jobs.Handler(embed_items)


@Batch
def embed_batch(ids: Sequence[Any]) -> None:
    """Items of one project."""
    with _waiting_for_model():
        model = chosen_model()
        if not (items := list(lacking(model).filter(id__in=ids).select_related("claim").order_by("change"))):
            return
        project = items[0].project
        vectors = _embed(project, model, [item.claim.wording.text for item in items])
    with transaction.atomic():
        lock_project(project)
        store(model, dict(zip((item.claim_id for item in items), vectors, strict=True)))


@contextmanager
def _waiting_for_model() -> Iterator[None]:
    try:
        yield
    except Unavailable as problem:
        logger.warning("Items wait for their vectors (%s). `gleanwell doctor` says why.", problem)
        raise jobs.Later(problem.seconds if isinstance(problem, Obstacle) else RETRY_SECONDS) from None


def _subject(project_id: Any) -> str:
    return f"{project_id} vectors"


def _embed(project: Project, model: Embedder, texts: list[str]) -> Sequence[np.ndarray | None]:
    if not isinstance(model, RemoteModel):
        return list(model.embed(texts))
    ledger = CappedLedger(project, external=True)
    ledger.authorize(sum(tokens_in(text[:LONGEST_TEXT]) for text in texts))
    try:
        return list(model.embed(texts))
    except Unavailable as problem:
        if not isinstance(problem, ReplyLost):
            ledger.release()
        if not isinstance(problem, Rejected):
            raise
    if len(texts) > 1:
        return [vector for text in texts for vector in _embed(project, model, [text])]
    # If it rejects this too, the fault is not the text's.
    model.embed(["ready"])
    return [None]


def _pack(vector: np.ndarray | None) -> bytes:
    return b"" if vector is None else vector.astype("<f2").tobytes()
