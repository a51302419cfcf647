"""Counts what each sender sent and what was refused, and forgets what is no longer needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from core import erasures
from core.access import Actor, actor_for_revoked_token
from core.clock import trusted_now
from core.errors import Problem, Unauthenticated, Unavailable
from core.models import Project, User
from core.monitoring import meters
from core.roles import Ability
from traces.actions.writer import writing
from traces.cleaning import label
from traces.drift import UnknownRecords
from traces.models import Channel, Delivery, Refusal, Source, Trace, UnknownRecord
from traces.otlp.reading import Tally

KEPT_FOR = timedelta(days=30)
BAD_TOKEN_PRECISION = timedelta(seconds=1)
UNKNOWN_SENDER = "Unknown sender"
UNKNOWN_TYPES_KEPT = 50


@dataclass(frozen=True)
class Sender:
    project: Project
    owner: User | None
    channel: Channel
    name: str

    @property
    def webhook(self) -> str:
        return self.name if self.channel == Channel.WEBHOOK else ""

    @property
    def label(self) -> str:
        return label(self.name, 100)

    def called(self, service: str) -> "Sender":
        """A webhook keeps the name that its admin gave it."""
        return replace(self, name=service) if service and self.channel != Channel.WEBHOOK else self


@contextmanager
def sending(actor: Actor, channel: Channel) -> Iterator[Sender]:
    """Checks that the actor may send, and notes any refusal."""
    sender = _sender(actor, channel)
    with noting_refusals(sender):
        actor.require(Ability.SEND)
        yield sender


@contextmanager
def noting_refusals(sender: Sender) -> Iterator[None]:
    """Every door for traces opens with this, so it also follows the project's erasures."""
    with erasures.following(sender.project):
        try:
            yield
        except Problem as problem:
            # The sender will try again, and a busy database is better left alone.
            if not isinstance(problem, Unavailable):
                note_refusal(sender, problem.code, problem.detail)
            raise


def note_sent(sender: Sender, tally: Tally, requests: int = 1) -> None:
    """Call it inside `writing`."""
    counts = {"requests": requests, "messages": tally.messages, "spans": tally.spans}
    counts["spans_without_content"] = tally.without_content
    _add(Source, _which(sender), counts, {"convention": tally.convention} if tally.convention else {})
    transaction.on_commit(partial(meters.MESSAGES.labels(sender.channel).inc, tally.messages))
    transaction.on_commit(partial(meters.SPANS.labels(sender.channel).inc, tally.spans))


def note_messages(sender: Sender, added: int) -> None:
    with writing(sender.project, sender.owner):
        note_sent(sender, Tally(messages=added))


def note_refusal(sender: Sender, code: str, detail: str, count: int = 1) -> None:
    meters.REFUSALS.labels(sender.channel, code).inc(count)
    with writing(sender.project, sender.owner):
        _add(Refusal, {**_which(sender), "code": code}, {"count": count}, {"detail": label(detail, 500)})


def note_bad_token(secret: str, channel: Channel, problem: Unauthenticated) -> None:
    """A revoked token is listed in its project. Any other belongs to no project, and only its reason is kept."""
    meters.REFUSALS.labels(channel, problem.code).inc()
    which: dict[str, Any] = {"project": None, "channel": channel, "name": UNKNOWN_SENDER}
    detail = problem.detail
    if actor := actor_for_revoked_token(secret):
        which, detail = _which(_sender(actor, channel)), "The token was revoked."
    which["code"] = problem.code
    # Anyone can send these, so a flood of them must not become a flood of writes.
    if not Refusal.objects.filter(**which, last_at__gt=timezone.now() - BAD_TOKEN_PRECISION).exists():
        _add(Refusal, which, {"count": 1}, {"detail": detail})


def note_unknown(sender: Sender, unknown: UnknownRecords) -> None:
    if not unknown:
        return
    which = _which(sender)
    with writing(sender.project, sender.owner):
        for (format, type), count in unknown.counts.items():
            _add(UnknownRecord, {**which, "format": format, "type": type}, {}, {"count": count})
        oldest = UnknownRecord.objects.filter(**which).order_by("-last_at")[UNKNOWN_TYPES_KEPT:]
        UnknownRecord.objects.filter(id__in=oldest.values("id")).delete()


def forget_old_activity() -> None:
    before = trusted_now() - KEPT_FOR
    for model in (Trace, Delivery):
        model.objects.filter(created_at__lt=before).delete()
    for counter in (Source, Refusal, UnknownRecord):
        counter.objects.filter(last_at__lt=before).delete()


def _sender(actor: Actor, channel: Channel) -> Sender:
    name = actor.token.name if actor.token and actor.token.name else actor.user.username
    return Sender(actor.project, actor.owner, channel, name)


def _which(sender: Sender) -> dict[str, Any]:
    return {**vars(sender), "name": sender.label}


def _add(
    model: type[Source | Refusal | UnknownRecord],
    which: dict[str, Any],
    counts: dict[str, int],
    latest: dict[str, Any],
) -> None:
    latest = {**latest, "last_at": timezone.now()}
    sums = {name: F(name) + count for name, count in counts.items() if count}
    if not model.objects.filter(**which).update(**sums, **latest):
        model.objects.create(**which, **counts, **latest)
