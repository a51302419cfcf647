"""Keeps a project's erased texts out of what is written after their erasure.

A request or a job follows its project's erasures, and `redact` then blacks them out. A project that has erased
nothing has no `erasures_version`, so nothing is loaded and no text is searched.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING
from uuid import UUID

from core import vault
from core.errors import Unavailable
from core.models import Erasure, Project
from core.models.erasures import CONFIRMED
from core.redaction import erased

if TYPE_CHECKING:
    from core.redaction.recognising import Recogniser


class JustErased(Unavailable):
    code = "just_erased"


@contextmanager
def following(project: Project | None = None) -> Iterator[None]:
    """Threads serve many projects, so whatever is followed inside this block ends with the block."""
    before = erased.current.set(erased.NOTHING)
    try:
        if project:
            follow(project)
        yield
    finally:
        erased.current.reset(before)


def follow(project: Project) -> None:
    """As they stood when the project's row was loaded."""
    version = project.erasures_version
    erased.current.set(erased.Erased(project.id, version, _load(project.id, version) if version else None))


def follow_latest(project: Project) -> None:
    """For after a wait, such as for a model or a lock."""
    project.erasures_version = Project.objects.values_list("erasures_version", flat=True).get(id=project.id)
    follow(project)


def require_followed(project_id: UUID, version: UUID | None) -> None:
    """Work that redacted its text before an erasure must not store that text afterwards."""
    followed = erased.current.get()
    if followed.project_id == project_id and followed.version != version:
        raise JustErased("An admin has just erased a text, so nothing was saved. Try again.")


def seal_digests(text: str) -> bytes:
    from core.redaction.recognising import digests_of

    return vault.seal(json.dumps(digests_of(text)).encode())


def recogniser_of(erasures: Iterable[Erasure]) -> "Recogniser":
    from core.redaction.recognising import Digest, Recogniser

    stored = (json.loads(vault.unseal(erasure.sealed_digests)) for erasure in erasures)
    return Recogniser(Digest(*values) for digests in stored for values in digests)


@lru_cache(maxsize=64)
def _load(project_id: UUID, version: UUID) -> "Recogniser":
    return recogniser_of(Erasure.objects.filter(project=project_id, status__in=CONFIRMED))
