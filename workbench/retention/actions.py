"""Deletes the text of old conversations.

Their rows stay, empty. So quotes keep their sources, counts stay right, a transcript that is sent again adds
nothing, and one that is resumed adds only what is new. A purge's tombstone would lose those new messages.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from core import jobs
from core.access import Actor
from core.actions.projects import audit, lock_project
from core.batches import Batch
from core.clock import trusted_now
from core.models import Project
from core.roles import Ability
from core.versions import require_version
from extraction.models import PaidReply, Run
from memory.models import Command
from traces.actions.writer import writing
from traces.models import Conversation, Message
from workbench.models import Retention
from workbench.purge.actions import scrub_after_commit
from workbench.retention.queries import cutoff, due, retention_of

EVERY, EVERY_IN_DOUBT = timedelta(hours=1), timedelta(minutes=1)
# One transaction's share, during which the project's uploads wait.
CONVERSATIONS_AT_ONCE = 50
MESSAGES_AT_ONCE = 2000
# One turn's share. The job then makes way for others.
CONVERSATIONS_A_TURN = 5000
TURN_SECONDS = 10
# Not empty, as the next upload would fill that from the first request again.
TITLE = "Expired conversation"


@transaction.atomic
def set_retention(
    actor: Actor, days: int | None, include_unread: bool, version: str | None = None
) -> Retention:
    """No days is off."""
    actor.require(Ability.ADMINISTER)
    lock_project(actor.project)
    retention = Retention(project=actor.project, days=days, include_unread=include_unread and bool(days))
    in_force = retention_of(actor)
    if retention.state != in_force.state:
        require_version(version, in_force.state, "The retention period")
    retention.save()
    audit(actor, "set retention", f"{days} days{', read or not' * include_unread}" if days else "off")
    return retention


def schedule_expiry() -> None:
    projects = Retention.objects.filter(days__isnull=False, due_at__lte=timezone.now())
    for project_id in projects.values_list("project", flat=True):
        jobs.enqueue([jobs.new_job(f"{__name__}.HANDLER", project_id, jobs.Priority.BULK, lane="retention")])
        # While a jump of the clock is in doubt the job finds little, so it must come again when that ends.
        wait = EVERY if trusted_now() + EVERY > timezone.now() else EVERY_IN_DOUBT
        projects.filter(project=project_id).update(due_at=timezone.now() + wait)


def expire(project_id: str) -> None:
    if not (retention := _in_force(UUID(project_id))):
        return
    deadline = time.monotonic() + TURN_SECONDS
    expired = expire_conversations.ids_in(due(retention))
    found = list(expired.values_list("id", "message_count")[:CONVERSATIONS_A_TURN])
    for batch in _batches(found):
        started = time.monotonic()
        expire_conversations(batch)
        # Writers who wait for SQLite only look now and then, so leave it free for as long as it was taken.
        time.sleep(min(time.monotonic() - started, 1))
        if time.monotonic() > deadline:
            raise jobs.Later(1)
    if len(found) == CONVERSATIONS_A_TURN:
        raise jobs.Later(1)
    if not (retention := _in_force(retention.project_id)):
        return
    # An agent's searches repeat its conversation.
    searches, _ = retention.project.gaps.filter(asked_at__lt=cutoff(retention)).delete()
    if found or searches:
        scrub_after_commit()


HANDLER = jobs.Handler(expire)


@Batch
def expire_conversations(ids: Sequence[Any]) -> None:
    for project in Project.objects.filter(id__in=Conversation.objects.filter(id__in=ids).values("project")):
        with writing(project, None):
            lock_project(project)
            # The period may have changed since, or a message or a run may have come.
            if retention := _in_force(project.id):
                _empty(list(due(retention).filter(id__in=ids).values_list("id", flat=True)))


def _in_force(project_id: UUID) -> Retention | None:
    return Retention.objects.filter(project=project_id, days__isnull=False).select_related("project").first()


def _empty(ids: list[Any]) -> None:
    """Whatever holds a conversation's text, as in purge.holders, except what an item keeps as its evidence."""
    Command.objects.filter(call__conversation__in=ids, attachments=None).delete()
    PaidReply.objects.filter(run__conversation__in=ids).delete()
    Run.objects.filter(conversation__in=ids).update(log={})
    Message.objects.filter(conversation__in=ids).update(text="")
    Conversation.objects.filter(id__in=ids).update(title=TITLE, expired_at=timezone.now())


def _batches(conversations: Iterable[tuple[Any, int]]) -> Iterator[list[Any]]:
    batch, size = [], 0
    for conversation_id, message_count in conversations:
        batch.append(conversation_id)
        size += message_count
        if len(batch) >= CONVERSATIONS_AT_ONCE or size >= MESSAGES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
