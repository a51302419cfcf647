"""Notes what transcripts show of items. An MCP call, a `find` or a pulled file names no conversation by itself."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet

from core import jobs
from core.access import Actor
from core.actions.projects import lock_project
from core.batches import Batch
from core.roles import Ability
from knowledge import servings
from knowledge.models import Claim, Delivery, Endorsement, Item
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
        note_mentions(new.order_by("id").values_list("id", flat=True))
        bookmark.message_id = through
        bookmark.save()


HANDLER = jobs.Handler(read_mentions)


def report_instructions(actor: Actor, markdown: str, **details: Any) -> bool:
    """A block of an instruction file that an agent loaded. Only the ids of its wordings are kept."""
    actor.require(Ability.READ)
    claim_ids = [claim.id for claim in _wordings(actor.project.id, markdown)]
    return servings.report(actor, channel=Delivery.Channel.INSTRUCTIONS, claim_ids=claim_ids, **details)


def _newest() -> int:
    return Message.objects.aggregate(newest=Max("id"))["newest"] or 0


@Batch
def note_mentions(message_ids: Sequence[Any]) -> None:
    for message_id in message_ids:
        _note(message_id)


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


def _mentions_in(message: Message) -> Iterator[tuple[str, Any]]:
    """A transcript can say anything, so each is checked against what this project has on record."""
    project_id, owner_id = message.conversation.project_id, message.conversation.owner_id
    for claim in _wordings(project_id, message.text):
        yield Mention.Kind.SERVED, claim.item_id
    for kind, item_id in transcripts.results_in(message.text):
        records: QuerySet = Item.objects.filter(project=project_id, id=item_id)
        if kind in VERDICTS:
            records = Endorsement.objects.filter(item__in=records, verdict=VERDICTS[kind], evidence=None)
        by_owner = {"person" if kind in VERDICTS else "owner": owner_id} if owner_id else {}
        if records.filter(**by_owner).exists():
            yield kind, item_id


def _wordings(project_id: Any, text: str) -> list[Claim]:
    """Of each item that the text names, the latest approved wording that it holds."""
    named = Item.objects.filter(project=project_id, id__in=sorted(transcripts.ids_in(text))[:IDS_AT_ONCE])
    found = transcripts.wordings_in(text, transcripts.approved_wordings(named.values_list("id", flat=True)))
    return list({claim.item_id: claim for claim in reversed(found)}.values())
