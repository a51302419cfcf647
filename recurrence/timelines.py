"""What happened to one item. Every list is bounded and follows an index."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import Count

from core.access import Actor
from core.roles import Ability
from core.speakers import Speaker
from knowledge.models import Evidence, Item, Retirement, Serving
from knowledge.queries import quotes_open_to
from knowledge.servings import conversations_of
from recurrence.models import Mention, Outcome, Repeat
from review.models import RETAGGING, Promotion
from traces.models import Conversation
from traces.queries import is_open_to

MOST_SAYINGS = 12
MOST_SERVINGS = 10
# Of an item's latest servings, how many are looked through for the actor's own.
LOOK_BACK = 200
SAME_MOMENT = timedelta(seconds=30)


@dataclass(frozen=True)
class Event:
    at: datetime
    # said, repeated, approved, revised, served, archived, restored or dismissed.
    kind: str
    person: str = ""
    # Only one that the actor may open.
    conversation: Conversation | None = None
    evidence: Evidence | None = None
    repeat: Repeat | None = None
    # How it was served. Empty when only a transcript shows that it was.
    channel: str = ""
    # It was served to a known conversation, even if the actor may not open it.
    is_tied: bool = False


@dataclass(frozen=True)
class Timeline:
    """The oldest event first."""

    item: Item
    events: list[Event]
    # All its repeats by outcome, and those among them whose quote the actor may not read.
    repeats: dict[str, int]
    private: dict[str, int]
    has_earlier: bool

    @property
    def private_count(self) -> int:
        return sum(self.private.values())


def timeline_of(actor: Actor, item: Item) -> Timeline:
    repeats, private = dict.fromkeys(Outcome.values, 0), dict.fromkeys(Outcome.values, 0)
    readable = Count("id", filter=quotes_open_to(actor, "evidence__"))
    for outcome, count, shown in item.repeats.values_list("outcome").annotate(Count("id"), readable=readable):
        repeats[outcome], private[outcome] = count, count - shown
    said, served = _sayings(actor, item), _servings(actor, item)
    events = [*said[:MOST_SAYINGS], *said[MOST_SAYINGS:][-1:], *served[:MOST_SERVINGS], *_decisions(item)]
    has_earlier = len(said) > MOST_SAYINGS + 1 or len(served) > MOST_SERVINGS
    return Timeline(item, sorted(events, key=lambda event: event.at), repeats, private, has_earlier)


def _sayings(actor: Actor, item: Item) -> list[Event]:
    """The latest first, and the very first at the end."""
    said = item.evidence.filter(quotes_open_to(actor), speaker=Speaker.HUMAN)
    said = said.select_related("owner", "conversation", "repeat")
    found = list(said.order_by("-said_at")[: MOST_SAYINGS + 1])
    if found and (first := said.earliest("said_at")) not in found:
        found.append(first)
    return [
        Event(
            one.said_at,
            "repeated" if hasattr(one, "repeat") else "said",
            one.owner.username if one.owner else "",
            one.conversation if is_open_to(actor, one.owner_id) else None,
            one,
            getattr(one, "repeat", None),
        )
        for one in found
    ]


def _servings(actor: Actor, item: Item) -> list[Event]:
    """The latest first. As on the list of what was served, reviewers see everyone's, and others their own."""
    servings = Serving.objects.filter(item=item).select_related("delivery__user").order_by("-served_at")
    mentions = (
        item.mentions.filter(kind=Mention.Kind.SERVED)
        .select_related("conversation__owner")
        .order_by("-seen_at")
    )
    if not actor.can(Ability.REVIEW):
        servings = servings.filter(id__in=servings.values("id")[:LOOK_BACK], delivery__user=actor.user)
        mentions = mentions.filter(id__in=mentions.values("id")[:LOOK_BACK], conversation__owner=actor.user)
    deliveries = [one.delivery for one in servings[: MOST_SERVINGS + 1]]
    arrived = conversations_of(actor, deliveries)
    events = [
        Event(
            one.created_at,
            "served",
            one.user.username,
            arrived.get(one.id),
            channel=one.channel,
            is_tied=bool(one.conversation_key),
        )
        for one in deliveries
    ]
    named = {one.conversation_key for one in deliveries}
    for mention in mentions[: MOST_SERVINGS + 1]:
        if mention.conversation.external_id not in named:
            _tie(actor, mention, events)
    return sorted(events, key=lambda event: event.at, reverse=True)


def _tie(actor: Actor, mention: Mention, events: list[Event]) -> None:
    """A search names no conversation. It and its reply in a transcript are shown as one event."""
    owner = mention.conversation.owner
    event = Event(mention.seen_at, "served", owner.username if owner else "")
    for other in events:
        if not other.is_tied and other.person == event.person and abs(other.at - event.at) < SAME_MOMENT:
            events.remove(event := other)
            break
    shown = mention.conversation if is_open_to(actor, mention.conversation.owner_id) else None
    events.append(replace(event, conversation=shown, is_tied=True))


def _decisions(item: Item) -> list[Event]:
    accepted = item.promotions.filter(tier="team", status=Promotion.Status.ACCEPTED).exclude(RETAGGING)
    events = [
        Event(at, "revised" if is_revision else "approved")
        for at, is_revision in accepted.values_list("decided_at", "is_revision")
        if at
    ]
    retired = Retirement.objects.filter(claim__item=item, claim__publication=None)
    for archived_at, restored_at in retired.values_list("created_at", "lifted_at"):
        events += [Event(archived_at, "archived"), *([Event(restored_at, "restored")] if restored_at else [])]
    return events + [Event(at, "dismissed") for at in item.dismissals.values_list("dismissed_at", flat=True)]
