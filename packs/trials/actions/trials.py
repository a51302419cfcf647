"""Estimating, starting, cancelling and retrying a trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Q

from core import endpoints
from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Forbidden, Invalid
from core.roles import Ability
from packs.actions.packs import cite_pack, require_current, store_rendering
from packs.cids import brief_cid
from packs.models import Pack
from packs.queries import get_pack, markdown_of
from packs.trials import asking
from packs.trials.actions.briefs import add_brief
from packs.trials.actions.results import OPEN, return_to_result
from packs.trials.actions.running import PURGED, schedule
from packs.trials.briefs import MOST_BRIEFS, Outline
from packs.trials.models import Brief, Task, Trial
from packs.trials.queries import briefs_about, briefs_by_id, claimable_by, get_trial, may_change
from packs.trials.verifying import input_cid_of


@dataclass(frozen=True)
class Order:
    pack_id: Any
    # With neither, the listed briefs that are about the pack's items or about no item.
    brief_ids: Sequence[Any] = ()
    briefs: Sequence[Outline] = ()
    # Another pack, to be given the same briefs.
    against: Any = None
    model: str = ""
    # By default, the model.
    judge: str = ""
    outside: bool = False
    answer_words: int = asking.USUAL_WORDS
    reuse: bool = True


@dataclass(frozen=True)
class Plan:
    # By side. None for the side with no pack.
    packs: dict[str, Pack | None]
    briefs: list[Brief | Outline]
    model: str
    judge: str
    # If nothing is reused.
    tokens: int

    @property
    def brief_count(self) -> int:
        return len(self.briefs)

    @property
    def tasks(self) -> int:
        return len(self.briefs) * len(self.packs)

    @property
    def models(self) -> str:
        return " and ".join(dict.fromkeys(endpoints.describe(one) for one in (self.model, self.judge) if one))


def plan_trial(actor: Actor, order: Order) -> Plan:
    actor.require(Ability.CONTRIBUTE)
    pack = get_pack(actor, order.pack_id)
    require_current(pack)
    packs: dict[str, Pack | None] = {Task.Side.WITHOUT: None, Task.Side.WITH: pack}
    if order.against:
        packs[Task.Side.PREDECESSOR] = _predecessor(actor, pack, order.against)
    briefs = _briefs(actor, pack, order)
    model = "" if order.outside else endpoints.check_model_name(order.model)
    judge = endpoints.check_model_name(order.judge or model)
    contents = [_content(one) for one in briefs]
    words, tokens = order.answer_words, 0
    for markdown in (markdown_of(one) if one else "" for one in packs.values()) if model else ():
        costs = [asking.cost_of_answer(one["prompt"], markdown, words) for one in contents]
        if endpoints.is_embedded(model) and max(costs) > (room := endpoints.sizes_of(model).context_tokens):
            raise Invalid(
                f"The pack and its longest brief come to about {max(costs):,} tokens, and the embedded model "
                f"reads {room:,}. Give the pack a token budget, or choose another model.",
                code="pack_too_long",
            )
        tokens += sum(costs)
    lines = [(one["prompt"], line["text"]) for one in contents for line in one["rubric"]]
    tokens += len(packs) * sum(asking.cost_of_judging(prompt, line, words) for prompt, line in lines)
    return Plan(packs, briefs, model, judge, tokens)


@transaction.atomic
def start_trial(actor: Actor, order: Order) -> tuple[Trial, bool]:
    """Starting one that is already running gives that one."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    plan = plan_trial(actor, order)
    renderings = {side: store_rendering(pack)[0] if pack else None for side, pack in plan.packs.items()}
    briefs = [
        one if isinstance(one, Brief) else add_brief(actor, one, is_listed=False)[0] for one in plan.briefs
    ]
    fields = {
        "rendering": renderings[Task.Side.WITH],
        "predecessor": renderings.get(Task.Side.PREDECESSOR),
        "model": plan.model,
        "judge": plan.judge,
        "answer_words": order.answer_words,
        "reuses": order.reuse,
    }
    for running in actor.project.trials.filter(**fields, status=Trial.Status.RUNNING):
        if set(running.tasks.values_list("brief", flat=True)) == {brief.id for brief in briefs}:
            return get_trial(actor, running.id), False
    trial = actor.project.trials.create(creator=actor.user, **fields)
    # A side's tasks together, so that a server reads each rendering once.
    tasks = Task.objects.bulk_create(
        Task(
            trial=trial,
            brief=brief,
            position=position,
            side=side,
            input_cid=input_cid_of(brief.prompt, rendering, order.answer_words),
        )
        for side, rendering in renderings.items()
        for position, brief in enumerate(briefs, start=1)
    )
    for pack in filter(None, plan.packs.values()):
        cite_pack(pack)
    schedule(trial, tasks)
    return get_trial(actor, trial.id), True


@transaction.atomic
def cancel_trial(actor: Actor, trial_id: Any) -> Trial:
    """A call under way is still paid for. What has been answered stays, and a retry goes on from there."""
    trial = _to_change(actor, trial_id)
    if trial.status == Trial.Status.RUNNING and trial.signature:
        return_to_result(trial)
    elif trial.status == Trial.Status.RUNNING:
        trial.status, trial.reason = Trial.Status.CANCELLED, ""
        trial.save(update_fields=["status", "reason"])
    return get_trial(actor, trial_id)


@transaction.atomic
def retry_trial(actor: Actor, trial_id: Any) -> Trial:
    """Takes up the tasks that have no score. An earlier result stands until the retry has made its own."""
    trial = _to_change(actor, trial_id)
    if trial.status == Trial.Status.RUNNING:
        schedule(trial, trial.tasks.filter(status__in=OPEN))
        return trial
    unscored = trial.tasks.exclude(status=Task.Status.SCORED).exclude(error=PURGED)
    if not (tasks := list(unscored.order_by("side", "position"))):
        raise Conflict("Every task of this trial has its score, or was purged.", code="nothing_to_retry")
    for task in tasks:
        task.status, task.error = Task.Status.ANSWERED if task.output_cid else Task.Status.WAITING, ""
    Task.objects.bulk_update(tasks, ["status", "error"])
    Trial.objects.filter(id=trial.id).update(status=Trial.Status.RUNNING, reason="", attempts=0)
    schedule(trial, tasks)
    return get_trial(actor, trial_id)


def _briefs(actor: Actor, pack: Pack, order: Order) -> list[Brief | Outline]:
    chosen: list[Brief | Outline] = [*briefs_by_id(actor, order.brief_ids), *order.briefs]
    # Their agent could never claim someone else's private brief, so the trial would not end.
    within_reach = claimable_by(actor) if order.outside else Q()
    chosen = chosen or [*briefs_about(actor, pack).filter(within_reach)[: MOST_BRIEFS + 1]]
    # The same brief twice would narrow the interval with no more evidence.
    briefs = list({brief_cid(**_content(one)): one for one in chosen}.values())
    if not briefs:
        raise Invalid("There is no brief for this pack. Write some, or have them drafted.", code="no_briefs")
    if len(chosen) > MOST_BRIEFS:
        raise Invalid(f"A trial takes up to {MOST_BRIEFS} briefs. Choose which.", code="too_many_briefs")
    return briefs


def _content(brief: Brief | Outline) -> dict[str, Any]:
    if isinstance(brief, Outline):
        return brief.content
    return {"prompt": brief.prompt, "checks": brief.checks, "rubric": brief.rubric}


def _predecessor(actor: Actor, pack: Pack, other_id: Any) -> Pack:
    """It may be out of date, which is the usual reason for its having a successor."""
    other = get_pack(actor, other_id)
    if other.id == pack.id:
        raise Invalid("A pack cannot be compared with itself.")
    if any(not entry.content for entry in other.entries.all()):
        raise Conflict(
            "An item of the earlier pack was purged or is unapproved, so it cannot be rendered.",
            code="purged",
        )
    return other


def _to_change(actor: Actor, trial_id: Any) -> Trial:
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    trial = get_trial(actor, trial_id)
    if not may_change(actor, trial):
        raise Forbidden("Only whoever started a trial, or a reviewer, can cancel or retry it.")
    return trial
