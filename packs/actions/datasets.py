"""Starting a dataset, and the job that has a model write its questions."""

import time
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from core import endpoints, jobs
from core.access import Actor
from core.actions.projects import lock_project
from core.endpoints import Obstacle
from core.errors import Invalid
from core.llm.failures import Busy, ModelFailure, RateLimited
from core.roles import Ability
from knowledge.queries import served_items
from knowledge.search import Filters, search_within
from packs.calls import ATTEMPTS_A_REQUEST, MOST_ATTEMPTS, Account, lane_for, pause_after
from packs.datasets import get_dataset
from packs.models import Dataset, Example
from packs.questions import cost_of, write_questions

MOST_ITEMS = 20_000
# The job then makes way for more urgent ones.
TURN_SECONDS = 20


@dataclass(frozen=True)
class Plan:
    model: str
    # Not saved. Questions that an earlier dataset has paid for are filled in.
    examples: list[Example]
    tokens: int

    @property
    def total(self) -> int:
        return len(self.examples)

    @property
    def to_ask(self) -> int:
        return sum(example.is_pending for example in self.examples)


def plan_dataset(actor: Actor, filters: Filters, model: str, questions_per_item: int) -> Plan:
    actor.require(Ability.REVIEW)
    model = endpoints.check_model_name(model)
    items = search_within(
        actor, "", served_items(actor.project).defer("claim__body"), MOST_ITEMS + 1, filters
    )
    if not items:
        raise Invalid("No approved, active item matches.", code="no_items")
    if len(items) > MOST_ITEMS:
        raise Invalid(f"A dataset takes up to {MOST_ITEMS:,} items. Narrow it by tag, type or goal.")
    alike = actor.project.datasets.filter(model=model, questions_per_item=questions_per_item)
    written = Example.objects.filter(dataset__in=alike, is_pending=False).values_list(
        "claim__original", "questions"
    )
    known = {claim_id: questions for claim_id, questions in written if questions}
    examples = [
        Example(
            item=item,
            claim=item.claim,
            is_pending=item.claim.original_id not in known,
            questions=known.get(item.claim.original_id, []),
        )
        for item in items
    ]
    pending = (example.claim for example in examples if example.is_pending)
    return Plan(
        model, examples, sum(cost_of(claim.title, claim.content, questions_per_item) for claim in pending)
    )


@transaction.atomic
def start_dataset(
    actor: Actor, filters: Filters, *, model: str, questions_per_item: int, test_percent: int
) -> Dataset:
    actor.require(Ability.REVIEW)
    lock_project(actor.project)
    plan = plan_dataset(actor, filters, model, questions_per_item)
    dataset = actor.project.datasets.create(
        creator=actor.user,
        model=plan.model,
        questions_per_item=questions_per_item,
        test_percent=test_percent,
        total=plan.total,
        processed=plan.total - plan.to_ask,
        status=Dataset.Status.RUNNING if plan.to_ask else Dataset.Status.DONE,
    )
    for example in plan.examples:
        example.dataset = dataset
    Example.objects.bulk_create(plan.examples, 1000)
    if plan.to_ask:
        # One at a time, so that a dataset started twice finds the first one's questions.
        lane = lane_for(plan.model, f"datasets {actor.project.id}")
        jobs.enqueue([jobs.new_job(f"{__name__}.HANDLER", dataset.id, jobs.Priority.BULK, lane=lane)])
    return dataset


def cancel_dataset(actor: Actor, dataset_id: Any) -> Dataset:
    """What has been written so far can be exported."""
    actor.require(Ability.REVIEW)
    _running(get_dataset(actor, dataset_id).id).update(status=Dataset.Status.CANCELLED, reason="")
    return get_dataset(actor, dataset_id)


def write_dataset(dataset_id: str) -> None:
    deadline = time.monotonic() + TURN_SECONDS
    while dataset := _running(dataset_id).select_related("project").first():
        pending = (
            dataset.examples.filter(is_pending=True).select_related("item__claim", "claim").order_by("id")
        )
        if not (example := pending.first()):
            has_failed = dataset.failed == dataset.total
            _running(dataset_id).update(status=Dataset.Status.FAILED if has_failed else Dataset.Status.DONE)
            return
        if time.monotonic() > deadline:
            raise jobs.Later(0)
        try:
            _finish(example, _questions(dataset, example))
        except Obstacle as obstacle:
            _running(dataset_id).update(reason=obstacle.detail)
            raise jobs.Later(obstacle.seconds) from None
        except Busy as failure:
            if dataset.attempts + 1 >= MOST_ATTEMPTS:
                give_up(dataset_id, f"{failure} Gave up after {MOST_ATTEMPTS} attempts.")
                return
            if dataset.attempts + 1 == ATTEMPTS_A_REQUEST and not isinstance(failure, RateLimited):
                _finish(example, [], str(failure))
            _running(dataset_id).update(reason=str(failure), attempts=dataset.attempts + 1)
            raise pause_after(failure, dataset.attempts + 1) from None
        except ModelFailure as failure:
            _finish(example, [], str(failure))


def give_up(dataset_id: str, reason: str) -> None:
    _running(dataset_id).update(status=Dataset.Status.FAILED, reason=reason)


HANDLER = jobs.Handler(write_dataset, give_up)


def _running(dataset_id: Any) -> QuerySet[Dataset]:
    return Dataset.objects.filter(id=dataset_id, status=Dataset.Status.RUNNING)


def _questions(dataset: Dataset, example: Example) -> list[str]:
    if not example.item.is_served or example.item.claim.original_id != example.claim.original_id:
        return []
    same = {"dataset__model": dataset.model, "dataset__questions_per_item": dataset.questions_per_item}
    earlier = Example.objects.filter(
        item=example.item_id, claim__original=example.claim.original_id, **same
    ).values_list("questions", flat=True)
    if written := next(filter(None, earlier), None):
        return list(written)
    with Account(dataset.project, Dataset.objects.filter(id=dataset.id), dataset.model).chat() as chat:
        return write_questions(chat, example.claim.title, example.claim.content, dataset.questions_per_item)


@transaction.atomic
def _finish(example: Example, questions: list[str], failure: str = "") -> None:
    """The item may have been purged while the model wrote."""
    lock_project(example.item.project)
    example.claim.refresh_from_db(fields=["content"])
    pending = Example.objects.filter(id=example.id, is_pending=True)
    if pending.update(is_pending=False, questions=questions if example.claim.content else []):
        dataset = Dataset.objects.filter(id=example.dataset_id)
        dataset.update(processed=F("processed") + 1, failed=F("failed") + int(bool(failure)), attempts=0)
        (dataset if failure else dataset.filter(failed=0)).update(reason=failure)
