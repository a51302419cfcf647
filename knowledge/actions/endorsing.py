"""Corroborating and flagging items, and reporting that what they refer to has changed."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from core import identities
from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Forbidden, Invalid
from core.redaction import redact
from core.roles import Ability
from core.signing import timestamp
from core.versions import require_version
from knowledge.models import Claim, Endorsement, Endorsements, Evidence, Item, Publication, Tier
from knowledge.queries import get_item, items_for, require_active

LONGEST_BASIS = 2000


@dataclass(frozen=True)
class Opinion:
    """Either `verdict` and `basis`, or `signed`: an endorsement that the client signed."""

    verdict: str = ""
    basis: str = ""
    signed: Any = None
    reason: str = ""
    duplicate_of: Any = None


@transaction.atomic
def endorse(
    actor: Actor, item_id: Any, opinion: Opinion, version: str | None = None
) -> tuple[Endorsement, bool]:
    """`version` is that of the item as the person saw it."""
    actor.require(Ability.READ)
    lock_project(actor.project)
    item = get_item(actor, item_id)
    require_version(version, item.state, "This item")
    require_active(item)
    return record_opinion(actor, item.claim, opinion)


def record_opinion(
    actor: Actor, claim: Claim, opinion: Opinion, publication: Publication | None = None
) -> tuple[Endorsement, bool]:
    """The caller holds the lock of the claim's project. Sending the same flag again gives the open one."""
    now = timezone.now()
    if opinion.signed is None:
        signed = _sign(identities.identity_of(actor), claim, opinion.verdict, redact(opinion.basis), now)
    else:
        signed = identities.accept(actor, "endorsement", opinion.signed)
        now = min(now, datetime.fromisoformat(signed.envelope["body"]["issued_at"]))
    body = signed.envelope["body"]
    if body["claim_id"] != claim.id:
        raise Conflict("The endorsement is of another wording than the item's.", code="wording_changed")
    is_flag = body["verdict"] == Endorsement.Verdict.CONTRADICT
    if not is_flag and not actor.can(Ability.CONTRIBUTE):
        raise Forbidden("A reader can flag an item, but only a contributor can confirm that it holds.")
    if (opinion.reason or opinion.duplicate_of) and not is_flag:
        raise Invalid("Only a contradiction has a reason.")
    if opinion.duplicate_of and (publication or str(opinion.duplicate_of) == str(claim.item_id)):
        raise Invalid("duplicate_of names another item of the same project.")
    endorsement = Endorsement(
        **signed.columns,
        item_id=claim.item_id,
        claim=claim,
        publication=publication,
        person=actor.user,
        verdict=body["verdict"],
        reason=Endorsement.Reason.DUPLICATE if opinion.duplicate_of else opinion.reason,
        duplicate_of=get_item(actor, opinion.duplicate_of) if opinion.duplicate_of else None,
        issued_at=now,
    )
    own = _by_same_person(endorsement)
    if opinion.signed is not None and (repeat := own.filter(signature=endorsement.signature).first()):
        return repeat, False
    flag = own.open_flags().filter(reason=endorsement.reason, duplicate_of=endorsement.duplicate_of).first()
    if is_flag and flag and flag.basis == endorsement.basis:
        return flag, False
    return _add(endorsement), True


def corroborate_by(item: Item, evidence: Evidence) -> None:
    """Another person has said the same. The extractor signs, as they did not."""
    assert evidence.owner_id
    signed = _sign(
        identities.extractor_of(item.project_id),
        item.claim,
        Endorsement.Verdict.CORROBORATE,
        "Another person said the same.",
        evidence.said_at,
    )
    _add(
        Endorsement(
            **signed.columns,
            item=item,
            claim=item.claim,
            person_id=evidence.owner_id,
            verdict=Endorsement.Verdict.CORROBORATE,
            evidence=evidence,
            issued_at=evidence.said_at,
        )
    )


@transaction.atomic
def report_changes(actor: Actor, uris: Iterable[str]) -> int:
    """Makes suspect every item that refers to one of them. Counts those that the actor may see."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    referring = actor.project.items.filter(references__uri__in=list(uris)).values("id")
    Item.objects.filter(id__in=referring).update(refs_changed_at=timezone.now())
    return items_for(actor).filter(id__in=referring).count()


def _sign(
    who: identities.Identity, claim: Claim, verdict: str, basis: str, at: datetime
) -> identities.Signed:
    fields = {"claim_id": claim.id, "verdict": str(verdict), "basis": basis, "episodes": []}
    return identities.sign(who, "endorsement", **fields, issued_at=timestamp(at))


def _by_same_person(endorsement: Endorsement) -> Endorsements:
    return Endorsement.objects.filter(
        item=endorsement.item_id, publication=endorsement.publication, person=endorsement.person_id
    )


def _add(endorsement: Endorsement) -> Endorsement:
    counted = _by_same_person(endorsement).filter(counts=True)
    # A backfill may find old words after the same person has changed their mind.
    endorsement.counts = not counted.filter(issued_at__gt=endorsement.issued_at).exists()
    if endorsement.counts:
        counted.update(counts=False)
    endorsement.save()
    # It may have proved out.
    Item.objects.filter(id=endorsement.item_id, tier=Tier.TEAM).update(nominate_at=timezone.now())
    return endorsement
