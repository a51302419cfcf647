"""How many approvals a proposal takes, and noticing when the project's reviewers cannot give that many."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Case, Count, F, Q, QuerySet, When

from core.models import Project
from knowledge.models import Item, Relation, Tier
from review.models import ChangeRequest, Policy, Promotion, Verdict
from review.queries import reviewers_of
from review.requests import Kind, Policies
from review.rivals import REPLACE


def needed_for_effects(promotion: Promotion, rivals: Sequence[Item], choices: Mapping[str, str]) -> int:
    """What an approval does to other items takes as many reviewers as a request to do that would.

    `choices` are as `Verdict.choices`.
    """
    effects = [
        (Kind.REPLACE if choices[rival.claim.original_id] == REPLACE else Kind.KEEP_BOTH, rival)
        for rival in rivals
        if rival.claim.original_id in choices
    ]
    if promotion.tier == Tier.TEAM:
        planned = promotion.item.relations_out.filter(
            kind=Relation.Kind.WOULD_SUPERSEDE, target__status=Item.Status.ACTIVE
        )
        effects += [(Kind.REPLACE, link.target) for link in planned.select_related("target")]
    if not effects:
        return 1
    policies = Policies(promotion.project_id)
    return max(policies.needed_to(kind, item) for kind, item in effects)


def reviewer_ids(project: Project) -> list[int]:
    return list(reviewers_of(project).values_list("user", flat=True))


def is_out_of_reach(request: ChangeRequest, needed: int, reviewers: list[int]) -> bool:
    """The agreement of someone who is no longer a reviewer still counts, as their approval would."""
    return needed > len({*reviewers, *(support.reviewer_id for support in request.supports.all())})


def stuck_among(project: Project, /, **lookup: Any) -> QuerySet[Promotion]:
    """The pending promotions that would fall short even if everyone approved who still may."""
    reviewers = reviewer_ids(project)
    # A project's only reviewer may approve their own words.
    barred = Q(nominated__author__in=reviewers if len(reviewers) > 1 else [])
    standing = Q(
        verdicts__verdict=Verdict.Choice.APPROVE,
        verdicts__claim=F("claim"),
        verdicts__retraction__isnull=True,
    )
    no_longer_able = ~Q(verdicts__reviewer__in=reviewers) | (
        barred & Q(verdicts__reviewer=F("nominated__author"))
    )
    able = Case(When(barred, then=len(reviewers) - 1), default=len(reviewers))
    pending = Promotion.objects.filter(
        status=Promotion.Status.PENDING, approvals_needed__gte=max(len(reviewers), 2), **lookup
    )
    possible = able + Count("verdicts", filter=standing & no_longer_able)
    return pending.alias(possible=possible).filter(approvals_needed__gt=F("possible"))


def is_stuck(promotion: Promotion) -> bool:
    return promotion.approvals_needed > 1 and stuck_among(promotion.project, id=promotion.id).exists()


def warning_about(policy: Policy) -> str:
    reviewers, sentences = reviewers_of(policy.project).count(), []
    if policy.approvals > max(reviewers, 1):
        sentences.append(f"Nothing can get {policy.approvals} approvals: the reviewers number {reviewers}.")
    elif policy.approvals == reviewers > 1:
        sentences.append("Every reviewer must approve, so nothing that one of them wrote can pass.")
    if stuck := stuck_among(policy.project, project=policy.project, tier=policy.tier).count():
        sentences.append(f"Waiting for more approvals than can be given: {stuck:,}.")
    return " ".join([*sentences, "Add a reviewer, or save a lower number."]) if sentences else ""
