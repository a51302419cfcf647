"""Whether a goal reads new conversations, and if not, what to do."""

from dataclasses import dataclass

from core.endpoints import Obstacle, Status
from goals.models import Goal


@dataclass(frozen=True)
class Readiness:
    code: str
    label: str
    detail: str = ""


def readiness_of(goal: Goal, model: Status) -> Readiness:
    if model.is_unavailable:
        return Readiness(Obstacle.code, "model unavailable", model.detail)
    if goal.status == Goal.Status.ARCHIVED:
        return Readiness("goal_archived", "archived", "The goal is archived, and reads nothing.")
    if goal.status == Goal.Status.PAUSED:
        return Readiness("goal_paused", "paused", "The goal reads nothing until a reviewer resumes it.")
    if not goal.project.auto_extract:
        detail = (
            "Automatic extraction is off, so the goal reads only in a backfill."
            " An admin can switch it on under Settings."
        )
        return Readiness("extraction_off", "extraction off", detail)
    if model.code == "untested":
        detail = "The goal's model has not answered yet. A dry run, or its first conversation, will test it."
        return Readiness("untested", "model not tested", detail)
    return Readiness("ready", "ready")
