"""Describing, renaming, merging and pruning tags."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet

from core.access import Actor
from core.actions.projects import audit, lock_project
from core.errors import Invalid
from core.identities import project_itself
from core.redaction import redact
from core.roles import Ability
from knowledge.actions.claims import add_claim
from knowledge.models import Item, Tier
from knowledge.queries import served_and_own_items, tagged
from knowledge.tags import is_under, spelled
from knowledge.wording import LONGEST_TAG, Wording, clean_wording
from memory.models import Tag
from memory.queries.tags import descriptions_for, tags_for
from memory.shapes import SKILL
from review.actions.deciding import decide
from review.actions.editing import change_item, open_revision
from review.models import Promotion, Verdict

LONGEST_DESCRIPTION = 300


@dataclass
class Renamed:
    changed: int = 0
    # They wait for a second reviewer.
    pending: int = 0
    # Approved items, which only a reviewer retags, and not while a revision of theirs is waiting.
    left: int = 0


@transaction.atomic
def describe_tag(actor: Actor, name: str, description: str) -> None:
    """A reviewer's description is for everyone. Anyone else's, and any agent's, is its owner's alone."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    name, description = _name(name), " ".join(redact(description).split())
    if len(description) > LONGEST_DESCRIPTION:
        raise Invalid(f"A tag's description can have {LONGEST_DESCRIPTION} characters.")
    owner = None if _decides(actor) else actor.user
    actor.project.tags.filter(name=name, owner=owner).delete()
    if description:
        actor.project.tags.create(name=name, owner=owner, description=description)


def rename_tag(actor: Actor, name: str, to: str) -> Renamed:
    """With the tags under it. Renaming to a tag that exists merges the two. Safe to repeat if it is cut short."""
    actor.require(Ability.CONTRIBUTE)
    name, to = _name(name), _name(to)
    if SKILL in (name, to):
        raise Invalid(f"The tag {SKILL} marks skills, and cannot be renamed or merged into.")
    if is_under(to, name):
        raise Invalid("The new name must not be the old one, or lie under it.")

    def moved(tag: str) -> str:
        return to + tag[len(name) :] if is_under(tag, name) else tag

    for tag in tags_for(actor, name):
        _name(moved(tag.name))
    outcome, items = Renamed(), served_and_own_items(actor).filter(tagged(name))
    for item_id in list(items.values_list("id", flat=True)):
        with transaction.atomic():
            lock_project(actor.project)
            if item := items.filter(id=item_id).first():
                wording = item.claim.wording
                tags = map(moved, wording.tags)
                _retag(
                    actor, item, clean_wording(wording.title, wording.content, tags, wording.refs), outcome
                )
    with transaction.atomic():
        lock_project(actor.project)
        _move_descriptions(actor, moved)
        if _decides(actor):
            audit(actor, "renamed tag", f"{name} to {to}")
    return outcome


def prune_tags(actor: Actor) -> list[str]:
    """Deletes the descriptions of tags that no item has. Such a tag is then gone."""
    actor.require(Ability.CONTRIBUTE)
    unused = [tag.name for tag in tags_for(actor) if not tag.approved and not tag.local]
    described = _changeable_descriptions(actor)
    names = sorted(set(described.filter(name__in=unused).values_list("name", flat=True)))
    described.filter(name__in=names).delete()
    return names


def _retag(actor: Actor, item: Item, wording: Wording, outcome: Renamed) -> None:
    """Tags are signed, so an approved item gets a revision, which the reviewer approves at the gate."""
    if wording == item.claim.wording:
        return
    if item.tier == Tier.LOCAL:
        change_item(actor, item.id, tags=wording.tags)
        outcome.changed += 1
    elif (
        not _decides(actor)
        or item.promotions.filter(status=Promotion.Status.PENDING, tier=Tier.TEAM).exists()
    ):
        outcome.left += 1
    else:
        claim = add_claim(item, wording, project_itself(item.project_id))
        # The statement is no fresher for it.
        claim.created_at = item.claim.created_at + timedelta(microseconds=1)
        claim.save(update_fields=["created_at"])
        revision = open_revision(actor, claim)
        decided = decide(actor, revision.id, Verdict.Choice.APPROVE, "A tag was renamed.", quotes=())
        is_done = decided.decided_at is not None
        outcome.changed += is_done
        outcome.pending += not is_done


def _move_descriptions(actor: Actor, moved: Callable[[str], str]) -> None:
    """Where the new name has a description already, that one stays."""
    for one in _changeable_descriptions(actor):
        if moved(one.name) != one.name:
            one.name = moved(one.name)
            if actor.project.tags.filter(name=one.name, owner=one.owner_id).exists():
                one.delete()
            else:
                one.save()


def _changeable_descriptions(actor: Actor) -> QuerySet[Tag]:
    return descriptions_for(actor) if _decides(actor) else actor.project.tags.filter(owner=actor.user)


def _decides(actor: Actor) -> bool:
    return actor.can(Ability.REVIEW) and not actor.agent


def _name(name: str) -> str:
    name = spelled(redact(name))
    if not 0 < len(name) <= LONGEST_TAG:
        raise Invalid(f"A tag has 1 to {LONGEST_TAG} characters, unlike {name[:100]!r}.")
    return name
