"""What one conversation was served, confirmed and added. Every list is bounded and follows an index."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q

from core.access import Actor
from core.speakers import Speaker
from knowledge.models import Evidence, Item, Serving
from knowledge.queries import items_for
from recurrence.judging import deliveries_to
from recurrence.models import Mention, Outcome, Repeat
from traces.models import Conversation

MOST_LISTED = 30
MOST_DELIVERIES = 30


@dataclass(frozen=True)
class Listing:
    items: list[Item]
    has_more: bool


@dataclass(frozen=True)
class Account:
    """What a conversation took from the team's knowledge, and gave to it."""

    served: Listing
    confirmed: Listing
    flagged: Listing
    added: Listing
    repeats: list[Repeat]


def account_of(actor: Actor, conversation: Conversation) -> Account:
    """The caller has opened the conversation."""
    found: dict[str, list[Any]] = {kind: [] for kind in Mention.Kind.values}
    mentions = conversation.mentions.values_list("kind", "item")
    others = mentions.exclude(kind=Mention.Kind.SERVED)[: 10 * MOST_LISTED]
    for kind, item_id in [*mentions.filter(kind=Mention.Kind.SERVED)[: MOST_LISTED + 1], *others]:
        found[kind].append(item_id)
    latest = deliveries_to(conversation).order_by("-created_at").values("id")[:MOST_DELIVERIES]
    servings = Serving.objects.filter(delivery__in=latest, position__lte=MOST_LISTED)
    found[Mention.Kind.SERVED] += servings.order_by("served_at", "position").values_list("item", flat=True)
    earlier = Evidence.objects.filter(item=OuterRef("item"), id__lt=OuterRef("id"))
    quotes = (
        conversation.evidence.filter(Q(misattributed_at=None) | ~Exists(earlier))
        .annotate(is_later=Exists(earlier))
        .order_by("id")
    )
    for item_id, is_later, version_id, speaker in quotes.values_list(
        "item", "is_later", "item__goal_version", "speaker"
    )[: 10 * MOST_LISTED]:
        if version_id and not is_later:
            found[Mention.Kind.ADDED].append(item_id)
        # An agent may only be repeating what it was told.
        elif speaker != Speaker.AGENT and item_id not in found[Mention.Kind.ADDED]:
            found[Mention.Kind.CONFIRMED].append(item_id)
    ids = {kind: list(dict.fromkeys(some))[: MOST_LISTED + 1] for kind, some in found.items()}
    items = items_for(actor, as_admin=False).in_bulk([one for some in ids.values() for one in some])
    listings = {
        kind: Listing([items[one] for one in some[:MOST_LISTED] if one in items], len(some) > MOST_LISTED)
        for kind, some in ids.items()
    }
    repeats = Repeat.objects.filter(evidence__conversation=conversation).exclude(outcome=Outcome.BEFORE)
    return Account(
        served=listings[Mention.Kind.SERVED],
        confirmed=listings[Mention.Kind.CONFIRMED],
        flagged=listings[Mention.Kind.FLAGGED],
        added=listings[Mention.Kind.ADDED],
        repeats=list(repeats.select_related("item__claim", "evidence").order_by("said_at")[:MOST_LISTED]),
    )
