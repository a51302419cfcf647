"""The quotes behind a claim, and the conversations that they are from."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import F, Q, Value
from django.db.models.functions import StrIndex
from django.template.defaultfilters import pluralize

from core.access import Actor
from core.marks import BLACK
from core.roles import Ability
from knowledge.models import Claim, Evidence, Item, PurgedQuote
from knowledge.queries import quotes_open_to
from knowledge.statements import quotes_in
from packs.provenance.hops import Hop, State, page
from traces.queries import is_open_to

# An item's first quotes, among which are those that its claim names. A much-repeated one has thousands more.
MOST_CHECKED = 100
_SPEAKERS = {"human": "a person", "agent": "the agent", "tool": "a tool", "system": "a program"}


def add_quotes(actor: Actor, claims: dict[Claim, Hop], shown_each: int) -> None:
    """To each claim's hop: its first quotes that the actor may read, any that is broken, and a count of the rest."""
    items = {claim.item for claim in claims}
    quotes, purged = _first_quotes(actor, items), defaultdict(set)
    for item_id, digest in PurgedQuote.objects.filter(item__in=items).values_list("item", "digest"):
        purged[item_id].add(digest)
    for claim, hop in claims.items():
        # A claim that does not verify vouches for no quote.
        named = set(quotes_in(claim.body)) if hop.state is State.SOUND else set()
        most = shown_each if hop.path else 0
        hop.rests_on += _present(actor, claim, quotes[claim.item_id], named, most)
        hop.rests_on += _absent(
            named - {one.digest for one in quotes[claim.item_id]}, purged[claim.item_id], hop
        )


def _first_quotes(actor: Actor, items: Collection[Item]) -> dict[Any, list[Any]]:
    """The database looks for each in its message, which may be megabytes long."""
    rows = Evidence.objects.order_by("id").annotate(
        is_open=quotes_open_to(actor),
        place=StrIndex("message__text", "quote"),
        blacked_out=StrIndex("message__text", Value(BLACK)),
        said_in=F("message__conversation"),
        is_expired=Q(message__text="", conversation__expired_at__isnull=False),
        title=F("conversation__title"),
        reader_id=F("conversation__owner"),
    )
    many = [item for item in items if item.evidence_count > MOST_CHECKED]
    parts = [
        rows.filter(item__in=set(items) - set(many)),
        *(rows.filter(item=one)[:MOST_CHECKED] for one in many),
    ]
    by_item = defaultdict(list)
    for part in parts:
        for quote in part:
            by_item[quote.item_id].append(quote)
    return by_item


def _present(actor: Actor, claim: Claim, quotes: list[Any], named: set[str], most: int) -> Iterator[Hop]:
    shown, private, state = 0, 0, State.SOUND
    for quote in quotes:
        hop = _quote_hop(actor, quote, is_named=quote.digest in named, is_open=bool(most and quote.is_open))
        if hop.holds_fault or (not hop.is_closed and shown < most):
            shown += 1
            yield hop
        else:
            private += hop.is_closed
            state = State.UNCHECKED if hop.state is State.UNCHECKED else state
    if rest := len(quotes) - shown:
        label = f"{rest:,} {'more ' if shown else ''}quote{pluralize(rest)}"
        detail = f"{private:,} that you may not read." if private else ""
        path = page(actor, "provenance", claim.id) if private < rest else ""
        yield Hop(
            "quote",
            f"rest:{claim.id}",
            label,
            "backed by",
            detail,
            path,
            is_closed=not path,
            unless_broken=state,
        )
    if (later := claim.item.evidence_count - MOST_CHECKED) > 0:
        label = f"{later:,} later quote{pluralize(later)}"
        yield Hop("quote", f"later:{claim.id}", label, "backed by", unless_broken=State.UNCHECKED)


def _absent(digests: set[str], purged: set[str], claim: Hop) -> list[Hop]:
    """Those that a claim names and that no stored quote hashes to. An altered one has its own hop already."""
    altered = sum(hop.kind == "quote" and bool(hop.faults) for hop in claim.rests_on)
    fault = "The claim names a quote that was changed or removed."
    return [
        *(
            Hop("quote", one, "A purged quote", "rests on", unless_broken=State.PURGED)
            for one in sorted(digests & purged)
        ),
        *(
            Hop("quote", one, "A missing quote", "rests on", faults=[fault])
            for one in sorted(digests - purged)[altered:]
        ),
    ]


def _quote_hop(actor: Actor, quote: Any, *, is_named: bool, is_open: bool) -> Hop:
    hop = Hop(
        "quote", quote.id, "A private quote", "rests on" if is_named else "backed by", is_closed=not is_open
    )
    if is_open:
        hop.label, hop.address = quote.quote, quote.digest
        hop.detail = f"{quote.said_at:%Y-%m-%d}, said by {_SPEAKERS.get(quote.speaker, quote.speaker)}."
    if not quote.message_id:
        hop.detail = f"{hop.detail} Its conversation is not on this server.".strip()
        hop.unless_broken = State.SOUND if is_named else State.UNCHECKED
        return hop
    source = _conversation_hop(actor, quote, is_open=is_open)
    hop.rests_on, hop.path = [source], source.path
    if quote.said_in != quote.conversation_id:
        source.faults.append("The quoted message is of another conversation.")
    elif not quote.place and (quote.blacked_out or quote.is_expired):
        source.unless_broken = State.PURGED
    elif not quote.place and is_named:
        # The claim's signature vouches for the quote, so it is the message that changed.
        source.faults.append("Its message no longer holds the quote.")
    elif not quote.place:
        hop.faults.append("Its words are not in the message that it quotes.")
    return hop


def _conversation_hop(actor: Actor, quote: Any, *, is_open: bool) -> Hop:
    if not (is_open and quote.conversation_id):
        return Hop("conversation", f"closed:{quote.id}", "A private conversation", "said in", is_closed=True)
    hop = Hop("conversation", quote.conversation_id, quote.title or "Untitled", "said in")
    if not is_open_to(actor, quote.reader_id):
        hop.label, hop.is_closed = "A private conversation", True
    # An admin's reading is logged by the conversation's page.
    if not hop.is_closed or actor.can(Ability.ADMINISTER):
        hop.path = f"{page(actor, 'conversation', hop.key)}?message={quote.message_id}#m{quote.message_id}"
    return hop
