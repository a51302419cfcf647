"""Which snapshots and commands have been shared, by being approved with an item."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from core.access import Actor
from core.roles import Ability
from knowledge.models import Item, Tier
from memory.models import Attachment
from review.models import Promotion

_PROMOTIONS = Promotion.objects.filter(item=OuterRef("item"), tier=Tier.TEAM)
_SINCE = _PROMOTIONS.filter(decided_at__gte=OuterRef("created_at"))
# By a person who read the item. The automatic policy does not, nor does the revision that renames a tag.
_ACCEPTED = Exists(
    _SINCE.filter(
        Q(is_revision=False) | Q(nominated__author__isnull=False),
        status=Promotion.Status.ACCEPTED,
        verdicts__reviewer__isnull=False,
    )
)
# It came with a revision that was turned down, so no later approval covers it.
_REFUSED = Exists(
    _SINCE.filter(status=Promotion.Status.REJECTED, is_revision=True, created_at__lte=OuterRef("created_at"))
)


def shared_in(actor: Actor) -> QuerySet[Attachment]:
    actor.require(Ability.READ)
    return Attachment.objects.filter(
        _ACCEPTED, ~_REFUSED, item__project=actor.project, item__status=Item.Status.ACTIVE
    )


def attachments_on(actor: Actor, item: Item) -> QuerySet[Attachment]:
    """Reviewers also see those that their approval would share."""
    shown = Q(id__in=shared_in(actor).filter(item=item).values("id"))
    if actor.can(Ability.CONTRIBUTE):
        shown |= Q(snapshot__owner=actor.user) | Q(command__owner=actor.user)
    if actor.can(Ability.REVIEW):
        shown |= Q(Exists(_PROMOTIONS.filter(status=Promotion.Status.PENDING)), ~_REFUSED)
    return item.attachments.filter(shown).select_related("snapshot__resource", "command").order_by("id")
