"""Who sees which gaps."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet, Sum
from django.utils import timezone

from core.access import Actor
from core.actions.projects import audit
from core.errors import Forbidden, NotFound
from core.roles import Ability
from knowledge.models import Gap, Item
from knowledge.queries import served_items
from traces.queries import LOG_PRECISION

KEPT_FOR = timedelta(days=30)
# What this many people each typed is private to none of them. The reviewer is not one, or they could try guesses.
OTHER_ASKERS = 2
READ_SEARCHES = "read private searches"
REPORTED = Q(is_shared=True) & ~Q(text="")


def searches_for(actor: Actor, *, as_admin: bool = False) -> QuerySet[Gap]:
    """One's own. Reviewers also get the shared and the common ones, and an admin who asks for them gets all."""
    if not as_admin:
        return _open(actor).filter(_shown_to(actor))
    actor.require(Ability.ADMINISTER)
    if actor.agent:
        raise Forbidden("Only an admin in person reads other people's searches, not their agent.")
    entry = {"user": actor.user, "action": READ_SEARCHES, "created_at__gt": timezone.now() - LOG_PRECISION}
    if not actor.project.audit_events.filter(**entry).exists():
        audit(actor, READ_SEARCHES, actor.project.slug)
    return _open(actor)


def gaps_for(actor: Actor, *, as_admin: bool = False) -> QuerySet[Gap, Any]:
    """A row for each text: the reported first, then the most asked. It names nobody."""
    texts = searches_for(actor, as_admin=as_admin).values("key")
    counted = texts.annotate(
        words=Min("text"),
        asked=Sum("times"),
        people=Count("id"),
        last_at=Max("asked_at"),
        reports=Count("id", filter=Q(is_shared=True)),
        unshared=Count("id", filter=Q(user=actor.user, is_shared=False)),
    )
    return counted.order_by("-reports", "-asked", "-last_at", "key")


def get_searches(actor: Actor, key: str, *, as_admin: bool = False) -> QuerySet[Gap]:
    if not (searches := searches_for(actor, as_admin=as_admin).filter(key=key)):
        raise NotFound("There is no such gap. It may have been answered or dismissed.")
    return searches


def likely_answers(actor: Actor, keys: Collection[str]) -> dict[str, Item]:
    """By key, for gaps that the actor may see."""
    suggested = dict(
        _open(actor).filter(key__in=keys).exclude(likely_answer=None).values_list("key", "likely_answer")
    )
    items = served_items(actor.project).in_bulk(suggested.values())
    return {key: items[item_id] for key, item_id in suggested.items() if item_id in items}


def count_private(actor: Actor) -> int:
    """For reviewers: how many texts are other people's alone."""
    if not actor.can(Ability.REVIEW):
        return 0
    return _open(actor).exclude(_shown_to(actor)).count()


def _open(actor: Actor) -> QuerySet[Gap]:
    actor.require(Ability.READ)
    is_kept = Q(asked_at__gt=timezone.now() - KEPT_FOR) | Q(is_shared=True)
    return actor.project.gaps.filter(is_kept).exclude(text="")


def _shown_to(actor: Actor) -> Q:
    if not actor.can(Ability.REVIEW):
        return Q(user=actor.user)
    others = _open(actor).exclude(user=actor.user).values("key").annotate(people=Count("id"))
    common = others.filter(people__gte=OTHER_ASKERS).values("key")
    return Q(user=actor.user) | Q(is_shared=True) | Q(key__in=common)
