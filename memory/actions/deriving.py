"""Reading command history out of stored traces, behind ingestion and apart from it."""

import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from django.db import transaction
from django.db.models import Max, Min, Q
from django.db.models.functions import Left

from core import jobs
from core.actions.projects import lock_project
from core.batches import Batch
from core.models import Project
from core.speakers import Kind, Speaker
from memory import tool_calls
from memory.models import Bookmark, Command
from memory.shapes import LONGEST_COMMAND
from memory.text import both_ends
from memory.tool_calls import Turn
from traces.actions.writer import wait_for_uploads
from traces.models import Conversation, Message

MESSAGES_AT_ONCE = 5000
CONVERSATIONS_AT_ONCE = 50
# How far before a new result its call may stand.
LOOK_BACK = 60
# The job then makes way for others.
TURN_SECONDS = 3
# While messages keep arriving, it runs only this often.
BUSY_SECONDS = 60
_TOOLS = (Kind.TOOL_CALL, Kind.TOOL_RESULT, Kind.TOOL_ERROR)


class _Watch:
    newest = 0
    caught_up_at = time.monotonic()


def schedule_deriving() -> None:
    """Waits for a lull, so that an import or a burst of spans has the database to itself."""
    newest = _newest()
    is_quiet, _Watch.newest = newest == _Watch.newest, newest
    if newest > (Bookmark.objects.values_list("message_id", flat=True).first() or 0):
        if not is_quiet and time.monotonic() - _Watch.caught_up_at < BUSY_SECONDS:
            return
        jobs.enqueue([jobs.new_job(f"{__name__}.HANDLER", "commands", jobs.Priority.BULK)])
    _Watch.caught_up_at = time.monotonic()


def derive_commands(subject: str = "") -> None:
    newest, deadline = _newest(), time.monotonic() + TURN_SECONDS
    wait_for_uploads()
    bookmark, _ = Bookmark.objects.get_or_create(id=1)
    while bookmark.message_id < newest and time.monotonic() < deadline:
        through = min(bookmark.message_id + MESSAGES_AT_ONCE, newest)
        new = Message.objects.filter(id__gt=bookmark.message_id, id__lte=through, kind__in=_TOOLS)
        derive_from_messages(new.order_by("id").values_list("id", flat=True))
        bookmark.message_id = through
        bookmark.save()


HANDLER = jobs.Handler(derive_commands)


@Batch
def derive_from_messages(ids: Sequence[Any]) -> None:
    new = Message.objects.filter(id__in=ids).values("conversation", "conversation__project")
    by_project = defaultdict(list)
    for span in new.annotate(first=Min("position"), last=Max("position")):
        by_project[span["conversation__project"]].append(span)
    for project in Project.objects.filter(id__in=by_project):
        own = by_project[project.id]
        for start in range(0, len(own), CONVERSATIONS_AT_ONCE):
            _derive(project, own[start : start + CONVERSATIONS_AT_ONCE], set(map(int, ids)))


def derive_again(conversation: Conversation) -> None:
    """After its messages were corrected. A command that has gone to review stays."""
    commands = Command.objects.filter(call__conversation=conversation, attachments=None)
    commands.exclude(call__kind=Kind.TOOL_CALL, call__speaker=Speaker.AGENT).delete()
    tools = conversation.messages.filter(kind__in=_TOOLS)
    ids = list(tools.order_by("position").values_list("id", flat=True))
    for start in range(0, len(ids), MESSAGES_AT_ONCE):
        derive_from_messages.function(ids[start : start + MESSAGES_AT_ONCE])


def _newest() -> int:
    return Message.objects.aggregate(newest=Max("id"))["newest"] or 0


@transaction.atomic
def _derive(project: Project, spans: list[Any], new: set[int]) -> None:
    # So that no purge comes between reading the text and copying it.
    lock_project(project)
    nearby = (
        Q(
            conversation=one["conversation"],
            position__range=(one["first"] - LOOK_BACK, one["last"] + LOOK_BACK),
        )
        for one in spans
    )
    messages = Message.objects.filter(Q(*nearby, _connector=Q.OR)).order_by("conversation", "position")
    conversation = "conversation", "conversation__owner", "conversation__source"
    rows = messages.values_list(*conversation, "id", "speaker", "kind", "written_at")
    pairs = [
        (owner_id, call, result, source)
        for (_, owner_id, source), turns in groupby(rows, key=lambda row: row[:3])
        for exchange in tool_calls.exchanges([Turn(*row[3:]) for row in turns])
        if any(turn.id in new for pair in exchange for turn in pair if turn)
        for call, result in exchange
        # What Gleanwell itself delivered stays out of the history.
        if call.speaker == Speaker.AGENT and not (result and result.speaker == Speaker.SYSTEM)
    ]
    texts = Message.objects.filter(id__in=[call.id for _, call, _, _ in pairs])
    calls = {
        message_id: found
        for message_id, text in texts.values_list("id", Left("text", 2 * LONGEST_COMMAND))
        if (found := tool_calls.call_in(text))
    }
    pairs = [pair for pair in pairs if pair[1].id in calls]
    result_ids = [result.id for _, _, result, _ in pairs if result]
    results = Message.objects.filter(id__in=result_ids).values_list("id", "text")
    outputs = {message_id: both_ends(text) for message_id, text in results.iterator(50)}
    commands = []
    for owner_id, call, result, source in pairs:
        command = Command(project=project, owner_id=owner_id, call_id=call.id, created_at=call.written_at)
        command.command = both_ends(calls[call.id].command, LONGEST_COMMAND)
        command.folder, command.purpose = calls[call.id].folder[:1000], calls[call.id].purpose[:1000]
        command.outcome = Command.Outcome.UNKNOWN
        if result:
            output = outputs.get(result.id, "")
            command.result_id, command.output = result.id, output
            command.outcome = tool_calls.outcome_of(result.kind, output, source)
            command.duration_ms = tool_calls.duration_of(call, result, output)
        commands.append(command)
    # One that has gone to review stays as the reviewer saw it.
    fixed = set(
        Command.objects.filter(call__in=calls, attachments__isnull=False).values_list("call", flat=True)
    )
    Command.objects.bulk_create(
        [command for command in commands if command.call_id not in fixed],
        update_conflicts=True,
        unique_fields=["call"],
        update_fields=["command", "folder", "purpose", "result", "outcome", "output", "duration_ms"],
    )
