"""The job in which a model drafts an item's generalised version. A reviewer never has to wait for it."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core import endpoints, jobs
from core.actions.projects import lock_project
from core.embedded import catalogue
from core.identities import extractor_of
from core.llm.chat import Chat
from core.llm.failures import Busy, ModelFailure
from core.spending import CappedLedger
from knowledge.actions.claims import add_claim
from knowledge.models import Item
from review.commons.generalising import generalise
from review.commons.screening import private_details
from review.models import Promotion
from review.queue.placing import place_pending

PATIENCE = timedelta(minutes=10)
RETRY_SECONDS = 30


def ask_for_draft(promotion: Promotion) -> None:
    promotion.draft = Promotion.Draft.WAITING
    promotion.save(update_fields=["draft"])
    # One at a time, so that drafts never take every worker.
    lane = endpoints.EMBEDDED if endpoints.is_embedded(_model_for(promotion.item)) else "drafts"
    jobs.enqueue([jobs.new_job(f"{__name__}.HANDLER", promotion.id, jobs.Priority.LIVE, lane=lane)])


def draft(promotion_id: str) -> None:
    waiting = _undrafted(promotion_id)
    if not (promotion := waiting.select_related("item__goal_version", "nominated", "project").first()):
        return None
    item, wording = promotion.item, promotion.nominated.wording
    name = _model_for(item)
    if endpoints.is_embedded(name) and not catalogue.is_fetched():
        return give_up(promotion_id, "The embedded model is downloaded only when a goal needs it.")
    try:
        with endpoints.calling(name) as model:
            chat = Chat(model, CappedLedger(promotion.project, not endpoints.is_embedded(name)))
            general = generalise(wording, lambda words: private_details(item, words), chat)
    except endpoints.Obstacle as obstacle:
        waiting.update(note=obstacle.detail)
        raise jobs.Later(obstacle.seconds) from None
    except ModelFailure as failure:
        if isinstance(failure, Busy) and timezone.now() < promotion.created_at + PATIENCE:
            waiting.update(note=str(failure))
            raise jobs.Later(RETRY_SECONDS) from None
        return give_up(promotion_id, str(failure))
    with transaction.atomic():
        lock_project(promotion.project)
        if waiting.exists():
            claim = add_claim(item, general, extractor_of(item.project_id), after=promotion.nominated)
            waiting.update(claim=claim, draft=Promotion.Draft.DONE, note="")
            place_pending([item])
    return None


def give_up(promotion_id: str, reason: str) -> None:
    _undrafted(promotion_id).update(draft=Promotion.Draft.FAILED, note=reason)


HANDLER = jobs.Handler(draft, give_up)


def _model_for(item: Item) -> str:
    """The one that has read these words already."""
    return item.goal_version.model if item.goal_version else endpoints.DEFAULT


def _undrafted(promotion_id: str) -> QuerySet[Promotion]:
    return Promotion.objects.filter(
        id=promotion_id, status=Promotion.Status.PENDING, draft=Promotion.Draft.WAITING
    )
