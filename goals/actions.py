from typing import Any

from django.db import transaction
from django.utils import timezone

from core import jobs
from core.access import Actor
from core.actions.projects import lock_project
from core.endpoints import check_model_name
from core.errors import Conflict
from core.redaction import redact
from core.roles import Ability
from core.versions import Stale, require_version
from goals.models import Goal, GoalVersion
from goals.queries import get_goal

VERSIONED = ("instruction", "model", "reading_budget", "read_whole")
LONGEST_INSTRUCTION = 4000
BUDGET_RANGE = (500, 2_000_000)
MOST_REPEATS = 100


@transaction.atomic
def create_goal(actor: Actor, *, name: str, **fields: Any) -> tuple[Goal, bool]:
    """Sending the same goal again gives the existing one."""
    actor.require(Ability.REVIEW)
    lock_project(actor.project)
    wording = _wording({"model": "", "reading_budget": None, "read_whole": False, **fields})
    existing = _named(actor, name)
    if existing and not _would_change(existing, fields | wording | {"status": existing.status}):
        return existing, False
    goal = Goal(project=actor.project, active_since=timezone.now())
    version = GoalVersion(goal=goal, number=1, author=actor.user, **wording)
    goal.current = version
    _apply(actor, goal, {"name": name, **fields})
    version.save()
    return goal, True


@transaction.atomic
def change_goal(actor: Actor, goal_id: Any, *, seen: str | int | None = None, **changes: Any) -> Goal:
    """`seen` is the version of the goal's state, or the number of its wording, that the change was made from."""
    actor.require(Ability.REVIEW)
    lock_project(actor.project)
    goal = get_goal(actor, goal_id)
    if goal.status == Goal.Status.ARCHIVED and _would_change(goal, changes):
        raise Conflict(
            "An archived goal cannot be changed or reactivated. Create a new one.", code="goal_archived"
        )
    after = revised_wording(goal, changes)
    if not _would_change(goal, changes | after):
        return goal
    if not isinstance(seen, int):
        require_version(seen, goal.state, "This goal")
    elif seen != goal.current.number:
        raise Stale("This goal", goal.state)
    if after != wording_of(goal.current):
        goal.current = GoalVersion.objects.create(
            goal=goal, number=goal.current.number + 1, author=actor.user, **after
        )
    _apply(actor, goal, changes)
    jobs.wake()
    return goal


def revised_wording(goal: Goal, changes: dict[str, Any]) -> dict[str, Any]:
    before = wording_of(goal.current)
    return before | _wording({name: value for name, value in changes.items() if value != before.get(name)})


def fields_of(goal: Goal) -> dict[str, Any]:
    """What the editor shows."""
    return {"name": goal.name, "min_conversations": goal.min_conversations, **wording_of(goal.current)}


def _would_change(goal: Goal, changes: dict[str, Any]) -> bool:
    now = fields_of(goal) | {"status": goal.status}
    return now | changes != now


def _apply(actor: Actor, goal: Goal, changes: dict[str, Any]) -> None:
    goal.name = changes.get("name", goal.name)
    if _named(actor, goal.name) not in (None, goal):
        raise Conflict(
            f"A goal named {goal.name} already exists. Choose another name, or edit that goal.",
            code="name_taken",
        )
    status = changes.get("status", goal.status)
    if status == Goal.Status.ACTIVE and goal.status != status:
        goal.active_since = timezone.now()
    goal.status = status
    goal.min_conversations = changes.get("min_conversations", goal.min_conversations)
    goal.save()


def _named(actor: Actor, name: str) -> Goal | None:
    return actor.project.goals.exclude(status=Goal.Status.ARCHIVED).filter(name__iexact=name).first()


def _wording(fields: dict[str, Any]) -> dict[str, Any]:
    wording = {name: fields[name] for name in VERSIONED if name in fields}
    if "model" in wording:
        wording["model"] = check_model_name(wording["model"])
    if "instruction" in wording:
        wording["instruction"] = redact(wording["instruction"].replace("\r\n", "\n"))
    return wording


def wording_of(version: object) -> dict[str, Any]:
    return {name: getattr(version, name) for name in VERSIONED}
