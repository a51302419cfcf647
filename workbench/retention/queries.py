"""Which conversations a retention period has run out for. Nothing here writes, so a page can show it first."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum

from core.access import Actor
from core.clock import trusted_now
from core.models import Project
from core.roles import Ability
from core.speakers import Speaker
from extraction.models import Backfill, Run
from goals.models import Goal
from traces.models import HOLDS_TEXT, Conversation, Message
from workbench.models import Retention

LONGEST_DAYS = 36_500


@dataclass(frozen=True)
class Preview:
    conversations: int
    messages: int
    # As old, but not yet read.
    held_back: int


def retention_of(actor: Actor) -> Retention:
    actor.require(Ability.CONTRIBUTE)
    return Retention.objects.filter(project=actor.project).first() or Retention(project=actor.project)


def preview(actor: Actor, days: int | None, include_unread: bool) -> Preview:
    actor.require(Ability.ADMINISTER)
    if days is None:
        return Preview(0, 0, 0)
    retention = Retention(project=actor.project, days=days, include_unread=include_unread)
    found = due(retention).aggregate(conversations=Count("id"), messages=Sum("message_count", default=0))
    return Preview(**found, held_back=_old(retention).count() - found["conversations"])


def cutoff(retention: Retention) -> datetime:
    assert retention.days
    return trusted_now() - timedelta(days=retention.days)


def due(retention: Retention) -> QuerySet[Conversation]:
    if _is_backfilling(retention.project):
        return Conversation.objects.none()
    runs = Run.objects.filter(conversation=OuterRef("id"))
    quiet = _old(retention).filter(~Exists(runs.filter(status=Run.Status.WAITING)), settling=False)
    return quiet if retention.include_unread else quiet.filter(_is_read())


def _old(retention: Retention) -> QuerySet[Conversation]:
    """By when it last arrived, so that an old transcript imported today has the whole period to be read."""
    return retention.project.conversations.filter(HOLDS_TEXT, updated_at__lt=cutoff(retention))


def _is_backfilling(project: Project) -> bool:
    """A backfill makes its runs a few at a time, so a conversation without one may still be awaited."""
    return Backfill.objects.filter(goal__project=project, status__in=Backfill.UNFINISHED).exists()


def _is_read() -> Q:
    """Each message was in some run's window when that ran, and no goal's last try at it has failed."""
    real = Run.objects.filter(dry_run=None)
    readings = real.exclude(status__in=Run.RETRYABLE).exclude(covered=[])
    own = readings.filter(conversation=OuterRef("id"))
    end = own.filter(
        Q(until=None) | Q(until__gte=OuterRef("last_message_at")), finished_at__gte=OuterRef("updated_at")
    )
    whole = end.filter(Q(since=None) | Q(since__lte=OuterRef("started_at")))
    written = OuterRef("written_at")
    around = readings.filter(
        Q(since=None) | Q(since__lte=written),
        Q(until=None) | Q(until__gte=written),
        conversation=OuterRef("conversation"),
        finished_at__gte=written,
    )
    missed = Message.objects.filter(~Exists(around), conversation=OuterRef("id")).exclude(text="")
    # Automatic extraction passes over these, whatever its window.
    left_for_backfill = Message.objects.filter(
        ~Exists(around.exclude(backfill=None)),
        conversation=OuterRef("id"),
        backfill_only=True,
        speaker=Speaker.HUMAN,
    ).exclude(text="")
    made_good = readings.filter(
        conversation=OuterRef("conversation"), goal=OuterRef("goal"), finished_at__gt=OuterRef("finished_at")
    )
    failures = real.filter(~Exists(made_good), conversation=OuterRef("id"), status__in=Run.RETRYABLE)
    # A run does not see a message that arrives while it waits for the model.
    begun_since = real.filter(conversation=OuterRef("id"), created_at__gte=OuterRef("updated_at"))
    has_failed = Exists(failures.exclude(goal__status=Goal.Status.ARCHIVED))
    # Most have one run for the whole, which spares looking at their messages.
    return (Q(Exists(whole)) | Q(Exists(end), ~Exists(missed))) & Q(
        Exists(begun_since), ~has_failed, ~Exists(left_for_backfill)
    )
