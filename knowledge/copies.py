"""Tells a copy of a saying from a second saying. Forked and resumed conversations repeat their past."""

from django.db.models import Q, QuerySet

from core.speakers import Speaker
from core.times import within
from knowledge.models import Evidence, Item
from traces.actions.retold import APART
from traces.models import Message


def is_known_saying(item: Item, evidence: Evidence) -> bool:
    """Whether the item already has this quote, or a quote from a copy of its message."""
    same_words = item.evidence.filter(quote=evidence.quote)
    message = evidence.message
    if message and message.undated:
        # Undated messages that arrive together share a time, which shows nothing.
        same_words_then = same_words.filter(said_at=evidence.said_at, conversation=evidence.conversation_id)
    else:
        same_words_then = same_words.filter(said_at=evidence.said_at)
    return (
        same_words_then.exists()
        or _is_retold(evidence, same_words)
        or (message is not None and _is_forked(item, evidence, message))
    )


def _is_forked(item: Item, evidence: Evidence, message: Message) -> bool:
    """A copy keeps its message's time, or names the conversation that it was copied from."""
    origin = message.copied_from or message.conversation.external_id
    related = Q(message__copied_from=origin)
    if message.copied_from:
        related |= Q(conversation__external_id=origin, message__copied_from="")
    if not message.undated:
        related |= Q(said_at=evidence.said_at)
    # A model may quote each copy differently. Of an expired message, only the quote is left.
    same_text = Q(message__text=message.text) | Q(message__text="", quote=evidence.quote)
    others = item.evidence.filter(related, same_text).exclude(conversation=evidence.conversation_id)
    if evidence.speaker != Speaker.AGENT:
        others = others.exclude(speaker=Speaker.AGENT)
    return any(
        other.message and _are_in_both(message, other.message) for other in others.select_related("message")
    )


def _are_in_both(message: Message, other: Message) -> bool:
    """False if either says the words once more than the other's conversation does, and so after the fork."""
    alike = Message.objects.filter(text=message.text)
    return all(
        alike.filter(conversation=ours.conversation_id, position__lt=ours.position).count()
        < max(alike.filter(conversation=theirs.conversation_id).count(), 1)
        for ours, theirs in ((message, other), (other, message))
    )


def _is_retold(evidence: Evidence, same_words: QuerySet[Evidence]) -> bool:
    """A session may come twice: as a transcript, and as its agent's log events."""
    if not evidence.conversation:
        return False
    # A quote of an event moves to the transcript's conversation, and to its message if the owner consents.
    moved = Q(message=evidence.message_id) | Q(message=None)
    if same_words.filter(moved, conversation=evidence.conversation_id).exists():
        return True
    twins = same_words.filter(
        conversation__external_id=evidence.conversation.external_id,
        conversation__owner__isnull=evidence.conversation.owner_id is not None,
        said_at__range=within(APART, evidence.said_at),
    )
    return twins.exists()
