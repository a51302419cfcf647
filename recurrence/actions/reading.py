"""Notes what transcripts show of items. An MCP call, a `find` or a pulled file names no conversation by itself."""

import time
from collections.abc import Iterator

from django.db import transaction
from django.db.models import Max

from core import jobs
from core.actions.projects import lock_project
from knowledge.models import Endorsement, Item
from recurrence import transcripts
from recurrence.models import Bookmark, Mention
from traces.actions.writer import wait_for_uploads
from traces.models import Conversation, Message

MESSAGES_AT_ONCE = 5000
IDS_AT_ONCE = 5000
# The job then makes way for others.
TURN_SECONDS = 3
VERDICTS: dict[str, str] = {
    Mention.Kind.CONFIRMED: Endorsement.Verdict.CORROBORATE,
    Mention.Kind.FLAGGED: Endorsement.Verdict.CONTRADICT,
}


def schedule_reading() -> None:
    if _newest() > (Bookmark.objects.values_list("message_id", flat=True).first() or 0):
        jobs.enqueue([jobs.new_job(f"{__name__}.HANDLER", "mentions", jobs.Priority.BULK)])


def read_mentions(subject: str = "") -> None:
    newest, deadline = _newest(), time.monotonic() + TURN_SECONDS
    wait_for_uploads()
    bookmark, _ = Bookmark.objects.get_or_create(id=1)
    while bookmark.message_id < newest and time.monotonic() < deadline:
        through = min(bookmark.message_id + MESSAGES_AT_ONCE, newest)
        new = transcripts.delivered(Message.objects.filter(id__gt=bookmark.message_id, id__lte=through))
        for message_id in list(new.order_by("id").values_list("id", flat=True)):
            _note(message_id)
        bookmark.message_id = through
        bookmark.save()


# Nothing to give up: the sweep finds the messages again.
HANDLER = jobs.Handler(read_mentions, lambda subject, reason: None)


def _newest() -> int:
    return Message.objects.aggregate(newest=Max("id"))["newest"] or 0


def _note(message_id: int) -> None:
    message = Message.objects.select_related("conversation__project").filter(id=message_id).first()
    if not message or not (found := list(_mentions_in(message))):
        return
    with transaction.atomic():
        # A purge may have come between.
        lock_project(message.conversation.project)
        if Conversation.objects.filter(id=message.conversation_id).exists():
            place = {"conversation_id": message.conversation_id, "seen_at": message.written_at}
            mentions = (Mention(item_id=item_id, kind=kind, **place) for kind, item_id in found)
            Mention.objects.bulk_create(mentions, ignore_conflicts=True)


def _mentions_in(message: Message) -> Iterator[tuple[str, object]]:
    """A transcript can say anything, so each is checked against what this project has on record."""
    conversation = message.conversation
    named = sorted(transcripts.ids_in(message.text))[:IDS_AT_ONCE]
    items = Item.objects.filter(project=conversation.project_id, id__in=named)
    owners = dict(items.values_list("id", "owner"))
    for claim in transcripts.wordings_in(message.text, transcripts.approved_wordings(owners)):
        yield Mention.Kind.SERVED, claim.item_id
    for kind, item_id in transcripts.results_in(message.text):
        if item_id not in owners:
            continue
        if kind in VERDICTS:
            given = Endorsement.objects.filter(item=item_id, verdict=VERDICTS[kind], evidence=None)
            is_true = (
                given.filter(person=conversation.owner_id) if conversation.owner_id else given
            ).exists()
        else:
            is_true = conversation.owner_id in (None, owners[item_id])
        if is_true:
            yield kind, item_id
