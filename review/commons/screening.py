"""The check that stands between a project's wording and the commons."""

from django.db.models import Q

from core.errors import Conflict
from core.models import User
from knowledge.models import Evidence, Item, Tier
from knowledge.wording import Wording
from review.commons.details import Detail, find_details, forms_of, machines_in
from review.queries import policy_of

MOST_NAMED = 10


def private_details(item: Item, wording: Wording) -> list[Detail]:
    project = item.project
    # Those who have left still own what they sent.
    people = User.objects.filter(
        Q(id__in=project.members.values("user"))
        | Q(id__in=project.conversations.values("owner"))
        | Q(id__in=project.keys.values("user"))
    )
    known = [
        project.slug,
        *(name for row in people.values_list("username", "first_name", "last_name") for name in row),
    ]
    names = [form for name in known for form in forms_of(name)]
    names += policy_of(project.id, Tier.COMMONS).private_names
    names += machines_in(item.claim.wording.text)
    # A hit would tell reviewers of a quote that its owner has kept to themselves.
    quotes = (
        item.evidence.exclude(audience=Evidence.Audience.OWNER).values_list("quote", flat=True).distinct()
    )
    return find_details(wording.text, dict.fromkeys(names), quotes)


def refuse_private_details(item: Item, wording: Wording) -> None:
    if details := private_details(item, wording):
        listed = "; ".join(f"{detail.kind} {detail.text[:80]}" for detail in details[:MOST_NAMED])
        raise Conflict(f"Edit these out before it enters the commons: {listed}", code="private_details")
