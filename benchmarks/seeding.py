"""A real server whose project holds many approved, signed items with a quote each, written straight to its database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gleanwell.management import migrate, start_django
from tests.real_server import Server

BATCH = 2000


@contextmanager
def seeded_server(folder: Path, texts: list[str], vectors: np.ndarray) -> Iterator[tuple[Server, str]]:
    """The server, not yet started, and an admin's token. A folder that was filled before is used as it is."""
    folder.mkdir(parents=True, exist_ok=True)
    server = Server(folder.resolve())
    os.environ["GLEANWELL_HOME"] = server.env["GLEANWELL_HOME"]
    start_django()
    migrate()
    try:
        yield server, _seed(texts, vectors)
    finally:
        server.kill()


def _seed(texts: list[str], vectors: np.ndarray) -> str:
    from django.db import transaction
    from django.utils import timezone

    from core.access import actor_for_token
    from core.actions.tokens import grant_token
    from core.embeddings.local import wanted
    from core.identities import identity_of
    from knowledge.actions.claims import sign_claim
    from knowledge.models import Claim, Evidence, Item
    from knowledge.vectors import store
    from knowledge.wording import Wording

    token = grant_token("benchmark", "owner", "admin")
    actor = actor_for_token(token)
    project, author = actor.project, identity_of(actor)
    approved = {
        "project": project,
        "owner": actor.user,
        "tier": "team",
        "review": "approved",
        "evidence_count": 1,
    }
    said = {"audience": "everyone", "speaker": "human", "start": 0, "said_at": timezone.now()}
    for start in range(project.items.count(), len(texts), BATCH):
        with transaction.atomic():
            items = []
            for text in texts[start : start + BATCH]:
                project.changes += 1
                items.append(item := Item(**approved, change=project.changes, updated_at=timezone.now()))
                item.claim = sign_claim(item, Wording(text[:40].strip(), text), author)
            Item.objects.bulk_create(items)
            Claim.objects.bulk_create(item.claim for item in items)
            Evidence.objects.bulk_create(
                Evidence(**said, item=item, quote=item.claim.content) for item in items
            )
            store(
                wanted(),
                {item.claim_id: vector for item, vector in zip(items, vectors[start:], strict=False)},
            )
            project.save(update_fields=["changes"])
    return token
