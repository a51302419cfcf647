"""Making and changing items. Callers hold the project's lock, which orders all such changes."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from core.access import Actor
from core.actions.projects import lock_project
from core.models import Project, User
from core.roles import Ability
from goals.models import GoalVersion
from knowledge.models import Claim, Item
from knowledge.wording import Wording

# Time for an author to fix a slip before an automatic nomination.
SECOND_THOUGHTS = timedelta(seconds=10)


@transaction.atomic
def add_item(actor: Actor, wording: Wording) -> tuple[Item, bool]:
    """An item that a person wrote. Sending the same one again gives the existing one."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    alike = Claim.objects.filter(fingerprint=wording.fingerprint, author=actor.user).select_related("item")
    for claim in alike:
        item = claim.item
        is_current = item.claim_id == claim.id and item.status == Item.Status.ACTIVE
        if is_current and item.project_id == actor.project.id and claim.wording == wording:
            return item, False
    item = Item(project=actor.project, owner=actor.user, nominate_at=timezone.now() + SECOND_THOUGHTS)
    return _create(item, wording, actor.user), True


def add_extracted_item(
    project: Project, owner_id: int | None, version: GoalVersion, wording: Wording
) -> Item:
    return _create(
        Item(project=project, owner_id=owner_id, goal_version=version, confidence=0), wording, None
    )


def add_claim(item: Item, wording: Wording, author: User | None) -> Claim:
    """A new wording, which is not served until the item points at it."""
    claim = _claim(item, wording, author)
    claim.save(force_insert=True)
    return claim


def save_item(item: Item) -> None:
    """Saves a change that indexes and pulls must notice."""
    project = Project.objects.filter(id=item.project_id)
    project.update(changes=F("changes") + 1)
    item.change = project.values_list("changes", flat=True).get()
    item.updated_at = timezone.now()
    item.save()


def _create(item: Item, wording: Wording, author: User | None) -> Item:
    # Each row points at the other. The database checks that at commit.
    item.claim = _claim(item, wording, author)
    save_item(item)
    item.claim.save(force_insert=True)
    return item


def _claim(item: Item, wording: Wording, author: User | None) -> Claim:
    return Claim(
        item=item,
        title=wording.title,
        content=wording.content,
        tags=list(wording.tags),
        author=author,
        fingerprint=wording.fingerprint,
    )
