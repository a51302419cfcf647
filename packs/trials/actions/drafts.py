"""Asking for briefs to be drafted from corrections, and the job that drafts one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.functions import Left

from core import endpoints, jobs
from core.access import Actor
from core.actions.projects import lock_project
from core.endpoints import Obstacle
from core.errors import Invalid
from core.llm.failures import Busy, ModelFailure
from core.roles import Ability
from core.speakers import Speaker
from knowledge.models import Evidence, Item
from packs.calls import MOST_ATTEMPTS, Account, lane_for, pause_after
from packs.cids import brief_cid
from packs.queries import items_by_id
from packs.trials import drafting
from packs.trials.briefs import MOST_BRIEFS, outline_of
from packs.trials.drafting import GivesAway, Moment
from packs.trials.models import Brief, Draft
from traces.models import Message
from traces.queries import open_to

_TURNS_READ = 40
_TALKERS = (Speaker.HUMAN, Speaker.AGENT)


class Skipped(NamedTuple):
    item: Item
    reason: str


@dataclass(frozen=True)
class DraftPlan:
    model: str
    # Not saved.
    drafts: list[Draft]
    skipped: list[Skipped]
    tokens: int

    @property
    def total(self) -> int:
        return len(self.drafts)


def plan_drafts(actor: Actor, item_ids: Sequence[Any], model: str) -> DraftPlan:
    """Only from conversations that the actor reads as their own: an admin's powers do not reach here."""
    actor.require(Ability.CONTRIBUTE)
    model = endpoints.check_model_name(model)
    room = endpoints.sizes_of(model).window_chars
    items = items_by_id(actor, item_ids)
    covered = {
        *Brief.objects.filter(
            item__in=items, claim__original=F("item__claim__original"), is_drafted=True, is_listed=True
        ).values_list("item", flat=True),
        *actor.project.drafts.filter(status=Draft.Status.WAITING).values_list("item", flat=True),
    }
    drafts: list[Draft] = []
    skipped, tokens = [], 0
    for item in items:
        if item.id in covered:
            skipped.append(Skipped(item, "It has a drafted brief already."))
        elif len(drafts) == MOST_BRIEFS:
            skipped.append(Skipped(item, f"Up to {MOST_BRIEFS} are drafted at a time."))
        elif evidence := _correction(actor, item):
            origin = {"item": item, "evidence": evidence}
            drafts.append(Draft(project=actor.project, creator=actor.user, model=model, **origin))
            tokens += drafting.cost_of(_moment(evidence, item), room)
        else:
            skipped.append(
                Skipped(item, "No conversation that you can read shows a person correcting an agent on it.")
            )
    return DraftPlan(model, drafts, skipped, tokens)


@transaction.atomic
def start_drafts(actor: Actor, item_ids: Sequence[Any], model: str) -> DraftPlan:
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    plan = plan_drafts(actor, item_ids, model)
    Draft.objects.bulk_create(plan.drafts)
    group = f"drafts {actor.project.id}"
    place = {"lane": lane_for(plan.model, group), "group": f"{group} {plan.model}"[:100]}
    jobs.enqueue(
        jobs.new_job(f"{__name__}.HANDLER", one.id, jobs.Priority.BULK, **place) for one in plan.drafts
    )
    return plan


def cancel_drafts(actor: Actor) -> int:
    """The actor's own that still wait, or everyone's for a reviewer."""
    actor.require(Ability.CONTRIBUTE)
    waiting = actor.project.drafts.filter(status=Draft.Status.WAITING)
    mine = waiting if actor.can(Ability.REVIEW) else waiting.filter(creator=actor.user)
    return mine.update(status=Draft.Status.CANCELLED, reason="")


def write_draft(draft_id: str) -> None:
    if not (draft := _load(draft_id)):
        return
    try:
        moment = _moment_of(draft)
        with Account(draft.project, Draft.objects.filter(id=draft_id), draft.model).chat() as chat:
            prompt = drafting.write_prompt(chat, moment)
        _keep(draft, moment, prompt)
    except Obstacle as obstacle:
        _waiting(draft_id).update(reason=obstacle.detail)
        raise jobs.Later(obstacle.seconds) from None
    except GivesAway as refusal:
        _waiting(draft_id).update(status=Draft.Status.REFUSED, reason=refusal.detail)
    except (ModelFailure, Invalid) as failure:
        if isinstance(failure, Busy) and draft.attempts + 1 < MOST_ATTEMPTS:
            _waiting(draft_id).update(reason=str(failure), attempts=draft.attempts + 1)
            raise pause_after(failure, draft.attempts + 1) from None
        give_up(draft_id, str(failure))


def give_up(draft_id: str, reason: str) -> None:
    _waiting(draft_id).update(status=Draft.Status.FAILED, reason=reason)


HANDLER = jobs.Handler(write_draft, give_up)


@transaction.atomic
def _keep(asked: Draft, moment: Moment, prompt: str) -> None:
    lock_project(asked.project)
    if not (draft := _load(asked.id)):
        return
    if _moment_of(draft) != moment or not draft.evidence:
        raise Invalid("The item or its conversation changed while the model wrote.")
    content = outline_of({"prompt": prompt, "rubric": [moment.criterion]}).content
    brief = draft.project.briefs.create(
        **content,
        cid=brief_cid(**content),
        creator=draft.creator,
        name=draft.item.claim.title,
        item=draft.item,
        claim=draft.item.claim,
        is_drafted=True,
        is_private=True,
        conversation_id=draft.evidence.conversation_id,
        owner_id=draft.evidence.owner_id,
    )
    _waiting(draft.id).update(status=Draft.Status.DONE, reason="", brief=brief)


def _correction(actor: Actor, item: Item) -> Evidence | None:
    """The first time that a person said it in reply to an agent, as later turns may have learned from that."""
    acted = Message.objects.filter(
        conversation=OuterRef("conversation"),
        position__lt=OuterRef("message__position"),
        speaker=Speaker.AGENT,
    ).exclude(text="")
    said = item.evidence.filter(open_to(actor), Exists(acted), speaker=Speaker.HUMAN, is_withheld=False)
    return said.select_related("message").order_by("said_at").first()


def _moment_of(draft: Draft) -> Moment:
    if not (
        draft.evidence and draft.evidence.message and draft.evidence.message.text and draft.item.is_served
    ):
        raise Invalid("The item was withdrawn, or its conversation is gone.")
    return _moment(draft.evidence, draft.item)


def _moment(evidence: Evidence, item: Item) -> Moment:
    assert evidence.message
    before = Message.objects.filter(
        conversation=evidence.message.conversation_id, position__lt=evidence.message.position
    ).order_by("-position")
    said = before.values_list("position", "speaker", Left("text", drafting.LONGEST_MOMENT))
    # The request may lie far back, behind a long run of tool calls.
    turns = {*said.filter(speaker__in=_TALKERS)[:_TURNS_READ], *said.filter(speaker=Speaker.HUMAN)[:1]}
    return Moment([turn[1:] for turn in sorted(turns)], evidence.quote, item.claim.content)


def _waiting(draft_id: Any) -> QuerySet[Draft]:
    return Draft.objects.filter(id=draft_id, status=Draft.Status.WAITING)


def _load(draft_id: Any) -> Draft | None:
    return _waiting(draft_id).select_related("project", "item__claim", "evidence__message").first()
