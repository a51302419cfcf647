"""What the queue shows a reviewer. Every step follows the queue's index, so its length does not matter."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from core.access import Actor
from core.roles import Ability
from knowledge import search
from knowledge.models import Item, Tier
from knowledge.queries import items_for, misattributed_quotes, unsettled_contradictions
from review.models import Promotion, Verdict
from review.queries import count_to_nominate, disputed_items, queue_for, reviewers_of
from review.queue.placing import facet
from review.requests import Kind, waiting_requests

SIMILAR = 5
# Rejected and archived items are among the nearest too, and are then dropped.
NEAREST = 25
# Below this score, two items are merely about the same subject.
ALIKE = 0.6


@dataclass(frozen=True)
class Counts:
    """For the tabs."""

    own: int
    team: int = 0
    commons: int = 0
    disputed: int = 0
    requests: int = 0


def counts_for(actor: Actor) -> Counts:
    if not actor.can(Ability.REVIEW):
        return Counts(count_to_nominate(actor))
    by_tier = dict(queue_for(actor).order_by().values_list("tier").annotate(count=Count("*")))
    return Counts(
        count_to_nominate(actor),
        **by_tier,
        disputed=disputed_items(actor).count(),
        requests=waiting_requests(actor).count(),
    )


def narrowed(actor: Actor, tier: str, **facets: Any) -> QuerySet[Promotion]:
    pending = queue_for(actor).filter(tier=tier)
    for kind, value in facets.items():
        if value:
            pending = pending.filter(facets__contains=facet(kind, value))
    return pending


def after(pending: QuerySet[Promotion], mark: Promotion, *, inclusive: bool = False) -> QuerySet[Promotion]:
    """`mark` need no longer be pending."""
    tie = Q(created_at=mark.created_at, **{"id__gte" if inclusive else "id__gt": mark.id})
    return pending.filter(
        Q(rank__lt=mark.rank) | Q(created_at__gt=mark.created_at) | tie, rank__lte=mark.rank
    )


def before(pending: QuerySet[Promotion], mark: Promotion) -> QuerySet[Promotion]:
    """The nearest first."""
    tie = Q(created_at=mark.created_at, id__lt=mark.id)
    earlier = Q(rank__gt=mark.rank) | Q(created_at__lt=mark.created_at) | tie
    return pending.filter(earlier, rank__gte=mark.rank).reverse()


def decidable(actor: Actor, pending: QuerySet[Promotion]) -> QuerySet[Promotion]:
    """Without those that wait for someone else: the actor's own words, and what they have chosen on.

    A disagreement is for everyone to look at again.
    """
    given = Verdict.objects.filter(
        promotion=OuterRef("id"), claim=OuterRef("claim"), reviewer=actor.user, retraction__isnull=True
    )
    others = reviewers_of(actor.project).exclude(user=actor.user)
    merging = waiting_requests(actor).filter(kind=Kind.MERGE, supports__reviewer=actor.user)
    unchosen = pending.exclude(Exists(given), is_disagreed=False).exclude(item__in=merging.values("item"))
    return unchosen.exclude(Q(nominated__author=actor.user) & Exists(others))


def with_conflicts(pending: QuerySet[Promotion]) -> QuerySet[Promotion]:
    """Adds `conflicts`, which tells nothing of an unnominated item."""

    def links(near: str, far: str) -> Q:
        standing = {f"{far}__status": Item.Status.ACTIVE, f"{far}__review__in": ["pending", "approved"]}
        return Q(Exists(unsettled_contradictions().filter(**{near: OuterRef("item")}, **standing)))

    return pending.annotate(conflicts=links("source", "target") | links("target", "source"))


def with_program_text(pending: QuerySet[Promotion]) -> QuerySet[Promotion]:
    return pending.annotate(has_program_text=Exists(misattributed_quotes().filter(item=OuterRef("item"))))


def served_conflicts(actor: Actor, items: Sequence[Item]) -> dict[Any, list[Item]]:
    """By item, the served ones that contradict it. A pair among the `items` is under only one of them."""
    actor.require(Ability.REVIEW)
    ids = {item.id for item in items}
    links = unsettled_contradictions().filter(Q(source__in=ids) | Q(target__in=ids))
    others = defaultdict(list)
    for link in links.select_related("source__claim", "target__claim").order_by("id"):
        near, far = (link.source, link.target) if link.source_id in ids else (link.target, link.source)
        if far.is_served:
            others[near.id].append(far)
    return others


def similar_to(actor: Actor, item: Item, query: str = "") -> list[tuple[Item, bool]]:
    """Approved and waiting items to merge it into, and whether each is much like it.

    With `query`, those that fit, and whether each holds every word of it.
    """
    standing = items_for(actor, as_admin=False).exclude(id=item.id)
    standing = standing.filter(~Q(tier=Tier.LOCAL) | Q(review=Item.Review.PENDING), status=Item.Status.ACTIVE)
    if query:
        near = search.neighbours(actor.project, None, query, search.meaning_of(actor.project, query), NEAREST)
        fitting = set(standing.filter(id__in=[one.id for one in near]).values_list("id", flat=True))
        words = query.casefold().split()

        def holds_words(text: str) -> bool:
            return all(word in text.casefold() for word in words)

        # People type a part of the title that they have in mind, and a search by meaning may rank that lower.
        found = sorted(
            (other for other in near if other.id in fitting),
            key=lambda other: (not holds_words(other.claim.title), not holds_words(other.claim.wording.text)),
        )
        return [(other, holds_words(other.claim.wording.text)) for other in found[:SIMILAR]]
    return [(other, score >= ALIKE) for other, score in search.alike(item, standing, NEAREST)[:SIMILAR]]
