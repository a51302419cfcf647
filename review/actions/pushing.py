"""Taking an item, with only its quotes, from a person's own Gleanwell into the team's queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict
from core.identities import identity_of
from core.redaction import redact
from core.roles import Ability
from extraction.actions.matching import original_of
from knowledge.actions.claims import sign_claim
from knowledge.actions.evidence import UNBACKED_CONFIDENCE, add_evidence
from knowledge.actions.items import create_item
from knowledge.models import Evidence, Item, Tier
from knowledge.wording import Wording
from review.actions.editing import change_item
from review.actions.nominating import open_promotion
from review.queries import policy_of


@dataclass(frozen=True)
class Quote:
    quote: str
    speaker: str
    said_at: datetime
    correction: bool = False


@dataclass(frozen=True)
class Pushed:
    outcome: Literal["proposed", "revised", "joined", "unchanged"]
    item: Item


@transaction.atomic
def push_item(actor: Actor, local_id: UUID, wording: Wording, quotes: Sequence[Quote]) -> Pushed:
    """The pusher signs as its author, so they cannot approve it and no policy does."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    now = timezone.now()
    evidence = [
        Evidence(
            **vars(quote) | {"quote": redact(quote.quote), "said_at": min(quote.said_at, now)},
            owner=actor.user,
            audience=Evidence.Audience.REVIEWERS,
            start=0,
        )
        for quote in quotes
    ]
    pushed = _again(actor, local_id, wording) or _joined(actor, wording)
    if not pushed:
        item = Item(
            project=actor.project,
            owner=actor.user,
            pushed_as=local_id,
            confidence=UNBACKED_CONFIDENCE,
            rank=UNBACKED_CONFIDENCE,
        )
        create_item(sign_claim(item, wording, identity_of(actor), quotes=[one.digest for one in evidence]))
        open_promotion(item, actor.user, policy_of(item.project_id, Tier.TEAM))
        pushed = Pushed("proposed", item)
    for one in evidence:
        add_evidence(pushed.item, one, UNBACKED_CONFIDENCE)
    return pushed


def _again(actor: Actor, local_id: UUID, wording: Wording) -> Pushed | None:
    if not (item := actor.project.items.filter(owner=actor.user, pushed_as=local_id).first()):
        return None
    if item.purged_at:
        raise Conflict("That item was purged from the team's server.", code="purged")
    # Also when a reviewer has since edited or rejected those words.
    if any(claim.wording == wording for claim in item.claims.filter(author=actor.user)):
        return Pushed("unchanged", item)
    item = change_item(actor, item.id, **vars(wording))
    if item.review == Item.Review.REJECTED:
        open_promotion(item, actor.user, policy_of(item.project_id, Tier.TEAM))
    return Pushed("revised", item)


def _joined(actor: Actor, wording: Wording) -> Pushed | None:
    """Reviewers already have these very words, perhaps from someone else's laptop."""
    known = actor.project.items.filter(
        ~Q(review=Item.Review.UNNOMINATED), claim__fingerprint=wording.fingerprint
    )
    item = known.order_by("created_at").first()
    return Pushed("joined", original_of(item)) if item else None
