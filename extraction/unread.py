"""What a run is given to read: the messages that no earlier run has dealt with, and the goal's wording."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from core.speakers import Kind, Speaker
from extraction.models import DryRun, Run
from extraction.pipeline.shapes import MOST_REJECTIONS, Aim, Rejection, Turn
from goals.models import Goal, GoalVersion
from knowledge.models import Item
from traces.models import Message


@dataclass(frozen=True)
class Unread:
    turns: list[Turn]
    # For Run.covered. Empty if there is nothing to read.
    ranges: list[list[int]]
    # How many messages lie outside the window, and have never been read by the goal.
    left_out: int


def unread_for(run: Run, *, is_automatic: bool) -> Unread:
    """Automatic extraction reads a message once. A backfill reads it once per version of the goal."""
    earlier = Run.objects.filter(conversation=run.conversation_id, dry_run=None).values_list(
        "goal", "version", "covered"
    )
    # A backfill that has moved to another model reads no more than it was estimated to.
    same = (run.version_id, run.backfill.version_id) if run.backfill else (run.version_id,)
    done = [
        span
        for goal_id, version_id, covered in ([] if run.dry_run_id else earlier)
        if version_id in same or (is_automatic and goal_id == run.goal_id)
        for span in covered
    ]
    messages = Message.objects.filter(conversation=run.conversation_id).order_by("position")
    is_new: dict[int, bool] = {}
    turns, outside = [], []
    for message_id, speaker, kind, text, at, backfill_only in messages.values_list(
        "id", "speaker", "kind", "text", "written_at", "backfill_only"
    ):
        in_window = (not run.since or at >= run.since) and (not run.until or at <= run.until)
        in_window &= not (is_automatic and backfill_only)
        is_new[message_id] = in_window and not any(first <= message_id <= last for first, last in done)
        # An expired message is empty.
        if in_window and text:
            turns.append(Turn(message_id, Speaker(speaker), Kind(kind), text, is_new[message_id]))
        elif text and speaker != Speaker.SYSTEM:
            outside.append(message_id)
    # Of what was read before, only the agent's turn that a new one answers is needed again.
    wanted = [
        turn
        for turn, following in zip(turns, [*turns[1:], None], strict=False)
        if turn.new or (turn.speaker == Speaker.AGENT and following and following.new)
    ]
    stretches = (list(ids) for new, ids in groupby(sorted(is_new), is_new.__getitem__) if new)
    read_by_goal = (
        [span for goal_id, _, covered in earlier if goal_id == run.goal_id for span in covered]
        if outside
        else []
    )
    return Unread(wanted, [[ids[0], ids[-1]] for ids in stretches], count_uncovered(outside, read_by_goal))


def count_uncovered(message_ids: list[int], ranges: list[list[int]]) -> int:
    return sum(not any(first <= message_id <= last for first, last in ranges) for message_id in message_ids)


def aim_of(wording: GoalVersion | DryRun, rejections: list[Rejection]) -> Aim:
    return Aim(wording.instruction, wording.reading_budget, wording.read_whole, rejections)


def recent_rejections(goal: Goal, as_of: datetime) -> list[Rejection]:
    rejected = Item.objects.filter(
        project=goal.project_id, review=Item.Review.REJECTED, reviewed_at__lte=as_of, goal_version__goal=goal
    )
    latest = (
        rejected.filter(purged_at=None)
        .order_by("-reviewed_at")
        .values_list("claim__content", "review_reason")[:MOST_REJECTIONS]
    )
    return [Rejection(content, reason) for content, reason in latest]
