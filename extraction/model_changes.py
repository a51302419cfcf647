"""What becomes of a backfill when its goal is given another model.

A backfill keeps the model that it was estimated for. If it is stuck on that model it moves to the new one, provided
that it would read no more, and no further from home. Otherwise a person starts it again, from a new estimate.
"""

from core import endpoints
from core.endpoints import Obstacle
from core.models import Job
from extraction.models import Backfill
from goals.models import GoalVersion

MODEL_CHANGED = "model_changed"


def has_old_model(backfill: Backfill, current: GoalVersion) -> bool:
    return backfill.version_in_use.model != current.model


def follow_if_stuck(backfill: Backfill, current: GoalVersion) -> None:
    """Trouble that begins after the goal's change is noted as MODEL_CHANGED, so a hiccup moves nothing."""
    is_stuck = backfill.waiting_code == Obstacle.code or (backfill.is_finished and backfill.failed)
    if not (is_stuck and has_old_model(backfill, current)) or _may_cost_more(
        backfill.version_in_use, current
    ):
        return
    backfill.moved_to = current
    Backfill.objects.filter(id=backfill.id).update(moved_to=current)
    if endpoints.is_embedded(current.model):
        Job.objects.filter(group=str(backfill.id), lease=None).update(lane=endpoints.EMBEDDED)


def _may_cost_more(old: GoalVersion, new: GoalVersion) -> bool:
    reads_the_same = (old.reading_budget, old.read_whole) == (new.reading_budget, new.read_whole)
    return not reads_the_same or endpoints.distance_of(new.model) > endpoints.distance_of(old.model)
