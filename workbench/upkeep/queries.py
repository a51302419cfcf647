"""The items, packs and trials that are due another look."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.db.models import Exists, F, Max, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from core.access import Actor
from core.roles import Ability
from knowledge.models import Endorsement, Item, Serving, Tier
from knowledge.queries import items_for, misattributed_quotes, served_and_own_items
from packs.models import Pack
from packs.queries import packs_for
from packs.trials.models import Trial
from packs.trials.queries import failing_trials
from review.models import Adoption
from review.queries import policy_of, reviewers_of
from workbench.models import Survey

EXPIRING_WITHIN = timedelta(days=2)
WITHDRAWALS_SHOWN_FOR = timedelta(days=30)

_CONFIRMATIONS = Endorsement.objects.filter(
    item=OuterRef("id"), publication=None, verdict=Endorsement.Verdict.CORROBORATE
)
# As `knowledge.trust` has it.
_FRESH_AT = Greatest(
    "claim__created_at",
    Coalesce(Subquery(_CONFIRMATIONS.order_by("-issued_at").values("issued_at")[:1]), "claim__created_at"),
)


def horizon_of(project_id: Any) -> datetime:
    """What was last confirmed before this is stale."""
    return timezone.now() - timedelta(days=policy_of(project_id, Tier.TEAM).stale_after_days)


def unconfirmed(items: QuerySet[Item], horizon: datetime) -> QuerySet[Any]:
    confirmed = Exists(_CONFIRMATIONS.filter(issued_at__gte=horizon))
    return items.filter(~confirmed, claim__created_at__lt=horizon).annotate(since=_FRESH_AT)


def unserved(items: QuerySet[Item], horizon: datetime) -> QuerySet[Any]:
    """Confirming one says that it is worth keeping all the same, until that too is stale."""
    kept = _CONFIRMATIONS.filter(evidence=None, issued_at__gte=horizon, issued_at__gt=OuterRef("reviewed_at"))
    idle = items.filter(~Exists(Serving.objects.filter(item=OuterRef("id"))), ~Exists(kept))
    return idle.exclude(tier=Tier.LOCAL).annotate(since=Coalesce("reviewed_at", "created_at"))


# No index finds these, as each is the lack of a row. In a large project a survey finds them beforehand.
SURVEYED: dict[str, Callable[[QuerySet[Item], datetime], QuerySet[Any]]] = {
    "unconfirmed": unconfirmed,
    "unserved": unserved,
}


class Look:
    """One person's look at a project, which reads its policy once. Each item comes with `since`."""

    def __init__(self, actor: Actor, *, as_admin: bool = False) -> None:
        self.actor, self.as_admin = actor, as_admin
        self.items = served_and_own_items(actor).select_related(None).select_related("claim")

    @cached_property
    def horizon(self) -> datetime:
        return horizon_of(self.actor.project.id)

    @cached_property
    def survey(self) -> Survey | None:
        return Survey.objects.filter(project=self.actor.project).first()

    def stale_items(self) -> QuerySet[Item]:
        return self._due("unconfirmed", self.items.exclude(tier=Tier.LOCAL), None)

    def own_stale_items(self) -> QuerySet[Item]:
        return self._due("unconfirmed", self.items.filter(tier=Tier.LOCAL), self.actor.user.id)

    def never_served_items(self) -> QuerySet[Item]:
        return self._due("unserved", self.items, None)

    def suspect_items(self) -> QuerySet[Item]:
        changed = self.items.filter(refs_changed_at__isnull=False).filter(refs_changed_at__gt=_FRESH_AT)
        return changed.annotate(since=F("refs_changed_at")).order_by("-refs_changed_at", "id")

    def misattributed_items(self) -> QuerySet[Item]:
        """Until a reviewer has approved or confirmed them since."""
        quotes = misattributed_quotes()
        latest = quotes.filter(item=OuterRef("id")).order_by("-misattributed_at").values("misattributed_at")
        found = self.items.exclude(tier=Tier.LOCAL).filter(id__in=quotes.values("item"))
        reviewers = reviewers_of(self.actor.project).values("user")
        confirmed = _CONFIRMATIONS.filter(
            evidence=None, person__in=reviewers, issued_at__gt=OuterRef("since")
        )
        due = found.annotate(since=Subquery(latest[:1])).filter(
            ~Exists(confirmed), since__gt=F("reviewed_at")
        )
        return due.order_by("since", "id") if self.actor.can(Ability.REVIEW) else due.none()

    def withdrawn_items(self) -> QuerySet[Item]:
        """Archived after their commons withdrew them. A purge there is the one way out that no member chose."""
        lately = Adoption.objects.filter(withdrawn_at__gt=timezone.now() - WITHDRAWALS_SHOWN_FOR)
        gone = items_for(self.actor).filter(id__in=lately.values("item"), status=Item.Status.ARCHIVED)
        dated = gone.exclude(tier=Tier.LOCAL).annotate(since=Max("adoptions__withdrawn_at"))
        return dated.order_by("-since", "id")

    def expiring_packs(self) -> QuerySet[Pack]:
        soon = packs_for(self.actor).filter(expires_at__lt=timezone.now() + EXPIRING_WITHIN, successors=None)
        return soon.prefetch_related(None).order_by("expires_at", "id")

    def failed_trials(self) -> QuerySet[Trial]:
        """Of the packs still on offer."""
        current = failing_trials(self.actor).filter(rendering__pack__successors=None)
        offered = current.exclude(rendering__pack__catalog=Pack.Catalog.ONE_OFF)
        return offered.defer("body", "rendering__markdown", "predecessor__markdown")

    def _due(self, kind: str, items: QuerySet[Item], owner_id: int | None) -> QuerySet[Item]:
        """The oldest first."""
        due = SURVEYED[kind](items, self.horizon)
        if not self.survey:
            return due.order_by("since", "id")
        found = due.filter(due__project=self.actor.project, due__kind=kind, due__owner=owner_id)
        return found.order_by("due__since", "due__item_id")
