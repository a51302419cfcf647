"""What a backfill would cost, worked out without calling the model."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone

from core import endpoints
from core.access import Actor
from core.roles import Ability
from extraction.models import Run
from extraction.pipeline.costs import estimate
from extraction.queries import conversations_in, count_window
from extraction.unread import aim_of, recent_rejections, unread_for
from goals.queries import get_goal

SAMPLE = 100


@dataclass(frozen=True)
class Estimate:
    conversations: int
    # Those with something that this version of the goal has not read.
    unread: int
    tokens: int
    # Zero where no cap applies.
    days_at_cap: int
    embedded: bool


def estimate_backfill(
    actor: Actor, goal_id: Any, since: datetime | None = None, until: datetime | None = None
) -> Estimate:
    actor.require(Ability.REVIEW)
    goal = get_goal(actor, goal_id)
    total = count_window(actor.project, since, until)
    model = endpoints.sizes_of(goal.current.model)
    aim = aim_of(goal.current, recent_rejections(goal, timezone.now()))
    # Ids are random, so the lowest are a fair sample.
    sample = list(conversations_in(actor.project, since, until).order_by("id")[:SAMPLE])
    sizes = []
    for conversation in sample:
        run = Run(goal=goal, version=goal.current, conversation=conversation, since=since, until=until)
        if (unread := unread_for(run, is_automatic=False)).ranges:
            sizes.append(estimate(unread.turns, aim, model))
    scale = total / max(len(sample), 1)
    tokens = round(sum(sizes) * scale)
    embedded = endpoints.is_embedded(goal.current.model)
    cap = None if embedded else actor.project.daily_token_cap
    return Estimate(total, round(len(sizes) * scale), tokens, math.ceil(tokens / cap) if cap else 0, embedded)
