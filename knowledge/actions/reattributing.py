"""Quotes follow their messages when a later reading corrects a conversation. No item's words change."""

from collections import defaultdict
from typing import Any

from django.utils import timezone

from core.redaction import REDACTED
from core.speakers import Speaker
from knowledge.actions.evidence import recount_evidence, withdraw_corroborations
from knowledge.models import Evidence, Item
from traces.models import Message
from traces.rereading import is_erased

# Below anything that extraction gives to a person's words.
PROGRAM_TEXT_CONFIDENCE = 0.01
_PIECES_APART = 20


def follow_corrections(conversation_id: Any) -> list[Evidence]:
    """Gives the quotes that turn out not to be a person's. The caller holds the project's lock."""
    by_item = defaultdict(list)
    for evidence in Evidence.objects.filter(conversation=conversation_id).select_related("message"):
        if not evidence.message:
            continue
        was = evidence.speaker
        _find_again(evidence, evidence.message)
        if evidence.speaker != was:
            is_demoted = was == Speaker.HUMAN or evidence.speaker == Speaker.SYSTEM
            evidence.misattributed_at = timezone.now() if is_demoted else None
            by_item[evidence.item_id].append(evidence)
        evidence.save(update_fields=["message", "start", "speaker", "said_at", "misattributed_at"])
    for item in Item.objects.filter(id__in=by_item):
        withdraw_corroborations(item, [quote.id for quote in by_item[item.id] if quote.misattributed_at])
        is_undecided = item.review in (Item.Review.UNNOMINATED, Item.Review.PENDING)
        if is_undecided and item.goal_version_id and not item.evidence.filter(misattributed_at=None).exists():
            item.confidence = PROGRAM_TEXT_CONFIDENCE
            item.save(update_fields=["confidence"])
        recount_evidence(item)
    return [quote for quotes in by_item.values() for quote in quotes if quote.misattributed_at]


def _find_again(evidence: Evidence, message: Message) -> None:
    """In its message or in another piece of the same record, under its own speaker if there is a choice."""
    pieces = Message.objects.filter(
        conversation=message.conversation_id,
        position__range=(message.position - _PIECES_APART, message.position + _PIECES_APART),
        written_at=message.written_at,
    )
    if holders := [piece for piece in pieces if evidence.quote in piece.text]:
        message = min(
            holders,
            key=lambda piece: (piece.speaker != evidence.speaker, abs(piece.position - message.position)),
        )
        if not message.text.startswith(evidence.quote, evidence.start):
            evidence.start = message.text.index(evidence.quote)
    evidence.message, evidence.speaker, evidence.said_at = message, message.speaker, message.written_at
    if (
        not (holders or is_erased(message.text) or REDACTED in message.text)
        and message.speaker == Speaker.HUMAN
    ):
        # Some of the quote lies outside the person's words.
        evidence.speaker = Speaker.SYSTEM
