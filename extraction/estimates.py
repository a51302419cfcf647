"""What a backfill would cost, worked out without calling the model."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone

from core import endpoints
from core.access import Actor
from core.roles import Ability
from core.spending import why_cap_is_too_small
from core.versions import version_of
from extraction.models import Run
from extraction.pipeline.costs import calls_for, cost_of
from extraction.queries import conversations_in, count_window
from extraction.unread import aim_of, recent_rejections, unread_for
from goals.models import Goal
from goals.queries import get_goal

SAMPLE = 100
# Conversations keep arriving, so an estimate holds until the work has grown by this share.
LEEWAY = 0.1


@dataclass(frozen=True)
class Estimate:
    conversations: int
    # Those with something that this version of the goal has not read.
    unread: int
    tokens: int
    # Zero where no cap applies.
    days_at_cap: int
    embedded: bool
    # Why the daily cap would stop it for good, if it would.
    cap_problem: str
    # Names the wording, the model, the window and the tokens, for `holds`.
    version: str

    def holds(self, seen: str) -> bool:
        """Whether someone who saw the estimate with that version has agreed to this work."""
        terms, _, tokens = seen.partition("-")
        is_same_work = self.version.startswith(f"{terms}-")
        return is_same_work and tokens.isdecimal() and self.tokens <= int(tokens[:20]) * (1 + LEEWAY)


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
    sizes, largest_call = [], 0
    for conversation in sample:
        run = Run(goal=goal, version=goal.current, conversation=conversation, since=since, until=until)
        if (unread := unread_for(run, is_automatic=False)).ranges:
            calls = calls_for(unread.turns, aim, model)
            sizes.append(cost_of(calls, model))
            largest_call = max([largest_call, *(call.most_tokens for call in calls)])
    scale = total / max(len(sample), 1)
    tokens = round(sum(sizes) * scale)
    embedded = endpoints.is_embedded(goal.current.model)
    cap = None if embedded else actor.project.daily_token_cap
    cap_problem = why_cap_is_too_small(cap, largest_call)
    return Estimate(
        conversations=total,
        unread=round(len(sizes) * scale),
        tokens=tokens,
        days_at_cap=math.ceil(tokens / cap) if cap and not cap_problem else 0,
        embedded=embedded,
        cap_problem=cap_problem,
        version=f"{_terms_of(goal, since, until)}-{tokens}",
    )


def _terms_of(goal: Goal, since: datetime | None, until: datetime | None) -> str:
    window = [moment and moment.timestamp() for moment in (since, until)]
    return version_of(
        {"wording": goal.current_id, "model": endpoints.describe(goal.current.model), "window": window}
    )
