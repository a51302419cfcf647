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
from review.quorum import stuck_under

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
    disagreed = actor.project.promotions.filter(status=Promotion.Status.PENDING, tier=tier, is_disagreed=True)
    for stuck_id in [
        promotion_id
        for promotions in (stuck_under(policy), disagreed)
        for promotion_id in promotions.filter(approvals_needed__gt=policy.approvals).values_list(
            "id", flat=True
        )
    ]:
        # One at a time, as accepting one may retire the item of another.
        if stuck := Promotion.objects.filter(id=stuck_id, status=Promotion.Status.PENDING).first():
            lower_approvals(actor, stuck, policy.approvals)
    if changes:
        said = (name if isinstance(value, list) else f"{name} {value}" for name, value in changes.items())
        audit(actor, "changed policy", f"{tier}: {', '.join(said)}")
    if tier == Tier.COMMONS:
        endorsed = Endorsement.objects.filter(item__project=actor.project).values("item")
        Item.objects.filter(id__in=endorsed, tier=Tier.TEAM).update(nominate_at=timezone.now())
    return policy
