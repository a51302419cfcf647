from typing import Any

from django.db import transaction
from django.utils import timezone

from core.access import Actor
from core.actions.projects import audit, lock_project
from core.errors import Invalid, NotFound
from core.roles import Ability
from core.versions import require_version
from knowledge.models import Endorsement, Item, Tier
from review.actions.deciding import lower_approvals
from review.models import Policy, Promotion
from review.queries import policy_of, require_person, reviewers_of
from review.quorum import stuck_among

# What each tier's policy has a say in.
FIELDS: dict[str, tuple[str, ...]] = {
    Tier.TEAM: ("mode", "approvals", "protected_topics", "stale_after_days"),
    Tier.COMMONS: ("mode", "approvals", "protected_topics", "corroborations", "private_names"),
}
MOST_APPROVALS = 10
MOST_NAMES = 500
LONGEST_NAME = 100


def get_policy(actor: Actor, tier: str) -> Policy:
    actor.require(Ability.READ)
    if tier not in FIELDS:
        raise NotFound("There is a policy for team, and one for commons.")
    return policy_of(actor.project.id, tier)


@transaction.atomic
def change_policy(actor: Actor, tier: str, version: str | None = None, **changes: Any) -> Policy:
    """Pending promotions keep the number of approvals they were opened with, if they can get it."""
    require_person(actor, Ability.ADMINISTER)
    lock_project(actor.project)
    policy = get_policy(actor, tier)
    changes = {name: value for name, value in changes.items() if value != getattr(policy, name)}
    if changes:
        require_version(version, policy.state, f"The {tier} policy")
    if foreign := changes.keys() - set(FIELDS[tier]):
        raise Invalid(f"The {tier} policy has no {min(foreign)}.")
    if tier == Tier.COMMONS and "mode" in changes:
        raise Invalid("A person always approves what enters the commons.", code="always_reviewed")
    if changes.get("approvals", 1) > max(reviewers := reviewers_of(actor.project).count(), 1):
        raise Invalid(f"Nothing could get that many approvals: the project's reviewers number {reviewers}.")
    for name, value in changes.items():
        setattr(policy, name, value)
    policy.save()
    _free_stuck_promotions(actor)
    if changes:
        said = (name if isinstance(value, list) else f"{name} {value}" for name, value in changes.items())
        audit(actor, "changed policy", f"{tier}: {', '.join(said)}")
    if tier == Tier.COMMONS:
        endorsed = Endorsement.objects.filter(item__project=actor.project).values("item")
        Item.objects.filter(id__in=endorsed, tier=Tier.TEAM).update(nominate_at=timezone.now())
    return policy


def _free_stuck_promotions(actor: Actor) -> None:
    """Of both tiers, as the commons' policy also governs a proposal that would retire an entry."""
    pending = actor.project.promotions.filter(status=Promotion.Status.PENDING)
    stuck = stuck_among(actor.project, project=actor.project)
    disagreed = pending.filter(is_disagreed=True)
    for promotion_id in [*stuck.values_list("id", flat=True), *disagreed.values_list("id", flat=True)]:
        # Each is read afresh, as accepting a promotion may retire the item of the next.
        if promotion := pending.filter(id=promotion_id).first():
            lower_approvals(actor, promotion)
