"""Following the links that merges leave between items, and remembering which merges were wrong."""

from typing import Any

from django.db.models import Q, QuerySet

from knowledge.models import Claim, Evidence, Item, Relation, Split
from knowledge.wording import Wording


def merge_of(item: Item) -> Relation | None:
    """The link to the item that this one was merged into, while that merge stands."""
    if item.status == Item.Status.ACTIVE:
        return None
    links = item.relations_out.filter(kind=Relation.Kind.DUPLICATES)
    return links.select_related("target__claim").order_by("id").last()


def absorbed_by(item: Item) -> set[Any]:
    """The item's id, and those of all that were merged into it or replaced by it, however indirectly."""
    found, newest = {item.id}, {item.id}
    while newest:
        merged = Relation.objects.filter(kind=Relation.Kind.DUPLICATES, target__in=newest)
        replaced = Relation.objects.filter(kind=Relation.Kind.SUPERSEDES, source__in=newest, resolved_at=None)
        newest = set(merged.values_list("source", flat=True).union(replaced.values_list("target"))) - found
        found |= newest
    return found


def lesson_split_from(item: Item, wording: Wording, saying: Evidence | None = None) -> Item | None:
    """The item that these words belong to, if a person has already said that they do not repeat `item`."""
    lessons = list(Split.objects.filter(item__in=absorbed_by(item)).values_list("lesson", flat=True))
    if not lessons:
        return None
    quotes = Evidence.objects.filter(item__in=lessons).select_related("item__claim").order_by("id")
    if saying and (known := _same_saying(quotes, saying)):
        return known.item
    if wording.fingerprint == item.claim.fingerprint:
        return None
    if claim := Claim.objects.filter(item__in=lessons, fingerprint=wording.fingerprint).first():
        return claim.item
    alike = quotes.filter(quote=saying.quote).first() if saying else None
    return alike.item if alike else None


def quotes_said_of(item: Item) -> QuerySet[Evidence]:
    """The item's own quotes, and those that went to the item that it was merged into or replaced by."""
    return Evidence.objects.filter(Q(item=item) | Q(merged_from=item))


def twins_of(evidence: Evidence) -> QuerySet[Evidence]:
    """The quote and the copies that merges have made of it, on whichever items."""
    place = Q(conversation=evidence.conversation_id)
    if not evidence.conversation_id:
        # A pushed quote has no conversation to be found by.
        source = evidence.merged_from_id or evidence.item_id
        place &= Q(item=source) | Q(merged_from=source)
    return Evidence.objects.filter(
        place, quote=evidence.quote, said_at=evidence.said_at, owner=evidence.owner_id
    )


def _same_saying(quotes: QuerySet[Evidence], saying: Evidence) -> Evidence | None:
    """An overlapping quote of the same message or a fork's copy. A model quotes more or less each time."""
    if not (message := saying.message):
        return None
    is_copy = Q(said_at=saying.said_at) | Q(message=message)
    if message.copied_from:
        is_copy |= Q(conversation__external_id=message.copied_from)
    candidates = quotes.filter(
        is_copy, message__text=message.text, start__lt=saying.start + len(saying.quote)
    )
    return next((quote for quote in candidates if saying.start < quote.start + len(quote.quote)), None)
