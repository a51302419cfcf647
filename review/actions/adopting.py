"""What a commons' entries, corrections and withdrawals become in a project that follows it.

The commons only proposes: a wording that this team has approved stays served until its reviewers decide.
The one exception is a purge, as those words must not stay anywhere. Callers hold the project's lock.
"""

from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from core.errors import Invalid
from core.identities import project_itself
from knowledge.actions.claims import add_claim, sign_claim, use_claim
from knowledge.actions.items import create_item, save_item
from knowledge.models import Item, Publication, Tier
from knowledge.statements import series_in, wording_in
from knowledge.wording import Wording, clean_wording
from review.actions.nominating import open_promotion
from review.actions.requesting import granted
from review.actions.withdrawing import archive
from review.models import Adoption, ChangeRequest, Promotion, Subscription
from review.queries import policy_of
from review.queue.placing import place_pending
from review.queue.topics import is_about
from review.requests import Kind, waiting_about
from review.trail.recording import Act, record

WITHDRAWN = "Withdrawn from the commons that it came from."
PURGED = "Purged from the commons that it came from."


def take_entry(subscription: Subscription, entry: dict[str, Any]) -> None:
    """`entry` is a checked entry of a feed's page. Taking it again changes nothing."""
    counts = {name: entry[name] for name in ("corroborations", "contradictions")}
    known = _adoptions_from(subscription).filter(entry=entry["id"])
    if adoption := known.first():
        if entry["retirement"]:
            # Following a purge empties the commons' claim, so it is followed once.
            _withdraw(adoption, is_purged=entry["purged"] and bool(adoption.claim))
        else:
            known.update(**counts)
        return
    own = Publication.objects.filter(id=entry["id"], item__project=subscription.project)
    if not entry["retirement"] and not own.exists():
        series = series_in(entry["claim"]["body"]) or UUID(entry["id"])
        new = Adoption(url=subscription.url, entry=entry["id"], series=series, claim=entry["claim"], **counts)
        _adopt(subscription, new)


def propose_waiting(subscription: Subscription) -> None:
    """The corrections that arrived while one of the team's own wordings was under review."""
    for adoption in _adoptions_from(subscription).filter(is_waiting=True):
        _propose(adoption)


def _adoptions_from(subscription: Subscription) -> QuerySet[Adoption]:
    return Adoption.objects.filter(item__project=subscription.project, url=subscription.url)


def _adopt(subscription: Subscription, adoption: Adoption) -> None:
    theirs = wording_in(adoption.claim["body"])
    try:
        wording = clean_wording(theirs.title, theirs.content, theirs.tags)
    except Invalid:
        return  # Beyond an item's limits, so no Gleanwell wrote it.
    earlier = _adoptions_from(subscription).filter(series=adoption.series).first()
    if earlier and _is_standing(item := earlier.item):
        # What the team has said that it refers to is no part of the entry.
        wording = replace(wording, refs=item.claim.wording.refs)
        adoption.item = item
        adoption.wording = add_claim(item, wording, project_itself(item.project_id))
        _drop_proposals(item)
        _propose(adoption)
    elif not subscription.topics or is_about(wording, subscription.topics):
        is_procedure = adoption.claim["body"]["kind"] == "procedural"
        _offer(
            Item(project=subscription.project, type="procedural" if is_procedure else "semantic"),
            adoption,
            wording,
        )


def _is_standing(item: Item) -> bool:
    return item.status == Item.Status.ACTIVE and item.review != Item.Review.REJECTED


def _offer(item: Item, adoption: Adoption, wording: Wording) -> None:
    """As a new item in the queue."""
    create_item(sign_claim(item, wording, project_itself(item.project_id)))
    adoption.item, adoption.wording, adoption.is_waiting = item, item.claim, False
    adoption.save()
    open_promotion(item, None, policy_of(item.project_id, Tier.TEAM))


def _propose(adoption: Adoption) -> None:
    """As a new wording of the item that came from the entry's forerunner."""
    item, claim = adoption.item, adoption.wording
    is_new = _is_standing(item) and claim.wording != item.claim.wording
    pending = item.promotions.filter(status=Promotion.Status.PENDING).first()
    # An item has one pending wording, and a member's must not be overwritten.
    is_occupied = pending and (pending.is_revision or pending.claim.author_id)
    adoption.is_waiting = bool(is_new and is_occupied)
    adoption.save()
    if not is_new or is_occupied:
        return
    if pending:
        use_claim(item, claim)
        save_item(item)
        pending.claim = pending.nominated = claim
        pending.save()
    else:
        item.promotions.create(
            project_id=item.project_id,
            tier=Tier.TEAM,
            is_revision=True,
            nominated=claim,
            claim=claim,
            approvals_needed=policy_of(item.project_id, Tier.TEAM).approvals,
        )
    place_pending([item])


def _withdraw(adoption: Adoption, *, is_purged: bool) -> None:
    item, is_news = adoption.item, not adoption.withdrawn_at
    latest = item.adoptions.all()[0]
    adoption.withdrawn_at, adoption.purge_due = adoption.withdrawn_at or timezone.now(), is_purged
    adoption.save()
    if item.purged_at:
        return
    if is_purged and adoption.is_in_use:
        archive(item, project_itself(item.project_id), PURGED)
        if latest != adoption and not latest.withdrawn_at and latest.wording.content:
            _offer(Item(project_id=item.project_id, type=item.type), latest, latest.wording.wording)
    elif is_news and latest == adoption and item.status == Item.Status.ACTIVE:
        _drop_proposals(item)
        if item.is_served:
            _ask_to_archive(item)
        else:
            archive(item, project_itself(item.project_id), WITHDRAWN)


def _drop_proposals(item: Item) -> None:
    """What the commons proposed before, and has now overtaken."""
    item.adoptions.update(is_waiting=False)
    item.promotions.filter(status=Promotion.Status.PENDING, is_revision=True, proposer=None).update(
        status=Promotion.Status.REJECTED,
        decided_at=timezone.now(),
        note="Its commons has corrected or withdrawn this wording.",
    )
    item.change_requests.filter(status=ChangeRequest.Status.WAITING, reason=WITHDRAWN).update(
        status=ChangeRequest.Status.VOID
    )


def _ask_to_archive(item: Item) -> None:
    if not waiting_about(item).filter(kind=Kind.ARCHIVE).exists():
        request = granted(Kind.ARCHIVE, item, reason=WITHDRAWN)
        request.status = ChangeRequest.Status.WAITING
        request.save()
        record(None, Act.ASKED, item, request=request)
