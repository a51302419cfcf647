"""Had the agent been given an item by the time a person said it again? Where the records cannot tell, this says so."""

from datetime import timedelta

from django.db.models import F, Max, Q, QuerySet

from core.speakers import Speaker
from core.times import within
from knowledge.models import Delivery, Evidence, Item, Retirement, Serving
from recurrence import transcripts
from recurrence.models import Reason
from traces.models import Conversation, Message

# These leave files on a machine, for any later conversation to open.
LASTING = (Delivery.Channel.PULL, Delivery.Channel.PACK)
# How long before a conversation's first message a search may have been made for it.
LEAD = timedelta(hours=1)
# An agent's own files hold every tool result, so one without any is complete too.
OWN_FILES = ("claude-code", "codex", "gemini-cli", "opencode")


def judge(item: Item, saying: Evidence) -> tuple[Reason, str | None]:
    """The reason, and the id of the claim that the agent had."""
    conversation, message = saying.conversation, saying.message
    assert conversation and message and item.reviewed_at
    if saying.said_at < item.reviewed_at:
        return Reason.UNAPPROVED, None
    earlier = conversation.messages.filter(position__lt=message.position)
    # The agent must have had a turn with it. The hook's offer answers a prompt, and cannot have prevented it.
    turns = earlier.filter(speaker=Speaker.AGENT).aggregate(
        last=Max("position"),
        # Messages that came without times all have that of their upload, which orders nothing.
        last_at=Max("written_at", filter=Q(written_at__lt=saying.said_at)),
        latest_at=Max("written_at"),
    )
    if claim_id := _in_transcript(item, earlier.filter(position__lt=turns["last"] or 0)):
        return Reason.IN_TRANSCRIPT, claim_id
    tied = _servings_in(conversation, item)
    if timely := [one for one in tied if turns["last_at"] and one.served_at <= turns["last_at"]]:
        return Reason.DELIVERED, timely[0].claim_id
    if tied or _in_transcript(item, conversation.messages.all()):
        if turns["last"] is None:
            return Reason.OPENING, None
        is_undated = tied and tied[-1].served_at <= saying.said_at <= turns["latest_at"]
        return Reason.UNDATED if is_undated else _by_other_ways(item, saying, Reason.LATE), None
    return _by_other_ways(item, saying, Reason.NOTHING), None


def deliveries_to(conversation: Conversation) -> QuerySet[Delivery]:
    """Those that name it. Two people may use the same name."""
    named = Delivery.objects.filter(
        project=conversation.project_id, conversation_key=conversation.external_id
    )
    # As a sum, or SQLite would walk all of that person's deliveries.
    return (
        named.alias(person=F("user") + 0).filter(person=conversation.owner_id)
        if conversation.owner_id
        else named
    )


def _servings_in(conversation: Conversation, item: Item) -> list[Serving]:
    """The latest first. Each is found by its delivery's time, as the item may have been served a million times."""
    times = dict(deliveries_to(conversation).values_list("id", "created_at"))
    servings = item.servings.filter(served_at__in=set(times.values()), delivery__in=times)
    return sorted(servings, key=lambda one: one.served_at, reverse=True)


def _in_transcript(item: Item, messages: QuerySet[Message]) -> str | None:
    wordings = transcripts.approved_wordings([item.id])
    for text in transcripts.delivered(messages).order_by("-position").values_list("text", flat=True):
        if found := transcripts.wordings_in(text, wordings):
            return found[0].id
    return None


def _by_other_ways(item: Item, saying: Evidence, otherwise: Reason) -> Reason:
    """By deliveries that name no conversation."""
    conversation, at = saying.conversation, saying.said_at
    assert conversation
    retired = Retirement.objects.filter(claim__item=item, claim__publication=None, created_at__lte=at)
    if retired.exclude(lifted_at__lte=at).exists():
        return Reason.ARCHIVED
    untied = item.servings.filter(served_at__lte=at, delivery__conversation_key="")
    # Anyone's, as such a file is usually committed. It is in doubt unless the hook told what was loaded.
    if untied.filter(delivery__channel=Delivery.Channel.INSTRUCTIONS).exists():
        loaded = deliveries_to(conversation).filter(channel=Delivery.Channel.INSTRUCTIONS)
        if not loaded.exists():
            return Reason.INSTRUCTIONS
    own = untied.filter(delivery__user=conversation.owner_id) if conversation.owner_id else untied
    on_disk = own.filter(delivery__channel__in=LASTING).exists()
    if conversation.source in OWN_FILES or conversation.messages.filter(speaker=Speaker.TOOL).exists():
        return Reason.UNOPENED if on_disk and otherwise == Reason.NOTHING else otherwise
    earliest, _ = within(LEAD, conversation.started_at)
    if on_disk or own.filter(served_at__gte=earliest).exists():
        return Reason.UNTIED
    return otherwise
