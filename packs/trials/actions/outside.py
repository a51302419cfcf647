"""An outside agent's part in a trial: it claims a task, and posts its signed output or its failure."""

import uuid
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core import identities
from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Conflict, Invalid
from core.redaction import redact
from core.roles import Ability
from core.text import storable
from packs.cids import output_cid
from packs.trials.actions.results import conclude
from packs.trials.actions.running import keep_output, markdown_for
from packs.trials.models import Task, Trial
from packs.trials.queries import claimable_by, get_task, get_trial

USUAL_LEASE_SECONDS, LONGEST_LEASE_SECONDS = 600, 86_400


@transaction.atomic
def claim_task(actor: Actor, trial_id: Any, seconds: int) -> Task | None:
    """A waiting task that nobody holds. A private brief goes only to someone who reads it as their own."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    trial = get_trial(actor, trial_id)
    if not trial.is_outside:
        raise Conflict("This trial is answered by the server's own model.", code="not_outside")
    free = trial.tasks.filter(
        Q(lease_until=None) | Q(lease_until__lte=timezone.now()),
        claimable_by(actor, "brief__"),
        status=Task.Status.WAITING,
        trial__status=Trial.Status.RUNNING,
    )
    # By id, which is random, so that an agent that tires or learns favours neither side.
    if task := free.select_related("brief").order_by("id").first():
        task.claimant, task.lease = actor.user, uuid.uuid4()
        _hold(task, seconds)
    return task


@transaction.atomic
def renew_lease(actor: Actor, task_id: Any, lease: Any, seconds: int) -> Task:
    task = _held(actor, task_id, lease)
    _require_waiting(task)
    _hold(task, seconds)
    return task


@transaction.atomic
def post_output(actor: Actor, task_id: Any, lease: Any, output: str, envelope: Any) -> Task:
    """Posting the same one again changes nothing."""
    task = _held(actor, task_id, lease)
    signed = identities.accept(actor, "trial_output", envelope)
    if task.envelope == envelope:
        return task
    _require_waiting(task)
    markdown_for(task)
    if not output.strip() or storable(output) != output:
        raise Invalid("The output is blank, or holds a character that cannot be stored.")
    if any(redact(text) != text for text in (output, envelope["body"]["model"])):
        raise Invalid(
            "The output holds a secret, and redacting it would break the signature. Remove it and sign again.",
            code="holds_secret",
        )
    named = {"task_id": str(task.id), "input_cid": task.input_cid, "output_cid": output_cid(output)}
    for name, value in named.items():
        if envelope["body"][name] != value:
            raise Invalid(f"The signed {name} should be {value}.", code="wrong_task")
    keep_output(task, output, signed)
    return get_task(actor, task_id)


@transaction.atomic
def post_error(actor: Actor, task_id: Any, lease: Any, reason: str) -> Task:
    """The agent's own model failed. That is an error, and no score."""
    task = _held(actor, task_id, lease)
    if task.status != Task.Status.ERROR:
        _require_waiting(task)
        # Every reader sees an error, and this one may quote the brief.
        said = "" if task.brief.is_private else f" {storable(redact(reason))}"
        task.status, task.error, task.lease_until = (
            Task.Status.ERROR,
            f"The agent failed.{said}".strip(),
            None,
        )
        task.save(update_fields=["status", "error", "lease_until"])
        conclude(task.trial_id)
    return task


def _held(actor: Actor, task_id: Any, lease: Any) -> Task:
    """A lease that has run out is still good until someone else claims the task."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    task = get_task(actor, task_id)
    if (task.claimant_id, task.lease) != (actor.user.id, lease):
        raise Conflict("You do not hold this task. Your lease may have run out.", code="lease_lost")
    return task


def _require_waiting(task: Task) -> None:
    if task.status != Task.Status.WAITING or task.trial.status != Trial.Status.RUNNING:
        raise Conflict("This task has ended, or its trial was cancelled.", code="task_closed")


def _hold(task: Task, seconds: int) -> None:
    task.lease_until = timezone.now() + timedelta(seconds=seconds)
    task.save(update_fields=["claimant", "lease", "lease_until"])
