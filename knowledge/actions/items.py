"""Making and changing items. Callers hold the project's lock, which orders all such changes."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict
from core.identities import extractor_of, identity_of
from core.models import Project
from core.roles import Ability
from goals.models import GoalVersion
from knowledge.actions.claims import accept_claim, add_references, sign_claim
from knowledge.models import Claim, Evidence, Item
from knowledge.wording import Wording

# Time for an author to fix a slip before an automatic nomination.
SECOND_THOUGHTS = timedelta(seconds=10)


@transaction.atomic
def add_item(actor: Actor, wording: Wording) -> tuple[Item, bool]:
    """An item that a person or their agent wrote. Sending the same one again gives the existing one."""
    item = _written_by(actor)
    alike = Claim.objects.filter(fingerprint=wording.fingerprint, author=actor.user).select_related("item")
    for claim in alike:
        is_current = claim.item.claim_id == claim.id and claim.item.status == Item.Status.ACTIVE
        if is_current and claim.item.project_id == actor.project.id and claim.wording == wording:
            return claim.item, False
    return create_item(sign_claim(item, wording, identity_of(actor))), True


@transaction.atomic
def add_signed_item(actor: Actor, envelope: Any) -> tuple[Item, bool]:
    """An item whose claim the client signed with its own key."""
    claim = accept_claim(actor, _written_by(actor), envelope)
    if known := Claim.objects.filter(id=claim.id).first():
        if known.item.purged_at:
            raise Conflict("That claim was purged.", code="purged")
        return known.item, False
    if claim.body["kind"] == "procedural":
        claim.item.type = "procedural"
    return create_item(claim), True


def add_extracted_item(
    project: Project, owner_id: int | None, version: GoalVersion, wording: Wording, evidence: Evidence
) -> Item:
    """The claim names the evidence by its hash. The caller attaches it."""
    item = Item(project=project, owner_id=owner_id, goal_version=version, confidence=0)
    return create_item(sign_claim(item, wording, extractor_of(project.id), quotes=[evidence.digest]))


def create_item(claim: Claim) -> Item:
    """Saves a first claim and its item. Each row points at the other, which the database checks at commit."""
    claim.item.claim = claim
    save_item(claim.item)
    claim.save(force_insert=True)
    add_references(claim)
    return claim.item


def save_item(item: Item) -> None:
    """Saves a change that indexes and pulls must notice."""
    item.change = next_change(item.project_id)
    item.updated_at = timezone.now()
    if item.evidence_count and item.review != Item.Review.UNNOMINATED:
        item.recount_at = item.updated_at
    item.save()


def next_change(project_id: Any, count: int = 1) -> int:
    project = Project.objects.filter(id=project_id)
    project.update(changes=F("changes") + count)
    return project.values_list("changes", flat=True).get()


def _written_by(actor: Actor) -> Item:
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    return Item(project=actor.project, owner=actor.user, nominate_at=timezone.now() + SECOND_THOUGHTS)
