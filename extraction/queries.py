from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Max, Q, QuerySet

from core.access import Actor, get_or_refuse
from core.errors import Invalid
from core.models import Project
from core.roles import Ability
from core.speakers import Speaker
from extraction.models import Backfill, DryRun, Run
from extraction.unread import count_uncovered
from goals.models import Goal
from traces.models import HOLDS_TEXT, Conversation, Message
from traces.queries import open_conversation, open_to

MOST_CONVERSATIONS = 100_000


@dataclass(frozen=True)
class UnreadNote:
    goal: Goal
    reason: str
    is_partly_read: bool = False
    needs_backfill: bool = True


def conversations_in(
    project: Project, since: datetime | None, until: datetime | None
) -> QuerySet[Conversation]:
    conversations = project.conversations.filter(HOLDS_TEXT)
    if since:
        conversations = conversations.filter(last_message_at__gte=since)
    if until:
        conversations = conversations.filter(started_at__lte=until)
    return conversations


def count_window(project: Project, since: datetime | None, until: datetime | None) -> int:
    if since and until and since > until:
        raise Invalid("The window ends before it starts.")
    total = conversations_in(project, since, until).count()
    if total > MOST_CONVERSATIONS:
        raise Invalid(
            f"The window holds {total:,} conversations, and a backfill takes at most {MOST_CONVERSATIONS:,}."
            " Choose a shorter window.",
            code="too_many_conversations",
        )
    return total


def backfills_for(actor: Actor) -> QuerySet[Backfill]:
    actor.require(Ability.CONTRIBUTE)
    return Backfill.objects.filter(goal__project=actor.project).order_by("-created_at", "id")


def get_backfill(actor: Actor, backfill_id: Any) -> Backfill:
    return get_or_refuse(backfills_for(actor), id=backfill_id)


def get_dry_run(actor: Actor, dry_run_id: Any) -> DryRun:
    """Only for whoever started it, as it shows conversations that they could read."""
    actor.require(Ability.REVIEW)
    return get_or_refuse(
        DryRun.objects.filter(goal__project=actor.project, started_by=actor.user), id=dry_run_id
    )


def runs_for(actor: Actor) -> QuerySet[Run]:
    """Reviewers see how every run ended, which takes no conversation text. For the log, use `open_run`."""
    actor.require(Ability.CONTRIBUTE)
    runs = Run.objects.filter(goal__project=actor.project).select_related("goal", "version").defer("log")
    if not actor.can(Ability.REVIEW):
        runs = runs.filter(open_to(actor, "conversation__"))
    return runs.filter(dry_run=None).order_by("-created_at", "id")


def open_run(actor: Actor, run_id: Any) -> Run:
    run = get_or_refuse(runs_for(actor), id=run_id)
    run.conversation = open_conversation(actor, run.conversation_id)
    return run


def log_of(run: Run) -> dict[str, Any]:
    """The log, with the text that the model was given in place of its offsets."""
    places = run.log.get("read", [])
    messages = Message.objects.filter(conversation=run.conversation_id).in_bulk(
        [place[0] for place in places]
    )
    read = [
        {
            "message_id": str(number),
            "speaker": messages[number].speaker,
            "text": messages[number].text[start:end],
        }
        for number, start, end in places
        if number in messages
    ]
    return {"found": [], "dropped": [], **run.log, "read": read}


def last_written(conversations: list[Conversation]) -> dict[Any, datetime]:
    """By conversation id, the time of the latest message that automatic extraction may read, if there is any."""
    messages = Message.objects.filter(conversation__in=conversations, backfill_only=False)
    return dict(messages.values_list("conversation").annotate(Max("written_at")))


def why_unread(goal: Goal, conversation: Conversation) -> UnreadNote | None:
    """None if the goal has read all of the conversation, or has a run that will."""
    runs = list(
        conversation.runs.filter(goal=goal, dry_run=None).values_list("status", "backfill", "covered")
    )
    if not runs:
        return _why_untouched(goal, conversation)
    if any(status == Run.Status.WAITING and backfill_id for status, backfill_id, _ in runs):
        return None
    messages = conversation.messages.exclude(speaker=Speaker.SYSTEM).exclude(text="")
    if since := goal.watching_since:
        messages = messages.filter(Q(written_at__lt=since) | Q(backfill_only=True))
    covered = [span for _, _, ranges in runs for span in ranges]
    if count := count_uncovered(list(messages.values_list("id", flat=True)), covered):
        return UnreadNote(
            goal,
            f"Automatic extraction will not read {count:,} of its messages.",
            is_partly_read=bool(covered),
        )
    return None


def _why_untouched(goal: Goal, conversation: Conversation) -> UnreadNote:
    if goal.status != Goal.Status.ACTIVE:
        return UnreadNote(goal, f"The goal is {goal.status}.")
    if not goal.watching_since:
        return UnreadNote(goal, "Automatic extraction is off.")
    if not (written_at := last_written([conversation]).get(conversation.id)):
        return UnreadNote(goal, "It was imported with no times, so it may be old.")
    if written_at < goal.watching_since:
        return UnreadNote(goal, "It was written before extraction and the goal were both on.")
    return UnreadNote(goal, "It will be read once it has been quiet for a while.", needs_backfill=False)
