"""Describing, renaming, merging and pruning tags."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from core.access import Actor
from core.actions.projects import audit, lock_project
from core.errors import Invalid
from core.identities import project_itself
from core.redaction import redact
from core.roles import Ability
from core.versions import require_version
from knowledge.actions.claims import add_claim, use_claim
from knowledge.models import Claim, Item, Tier
from knowledge.queries import served_and_own_items, tagged
from knowledge.tags import is_under, spelled
from knowledge.wording import LONGEST_TAG, Wording, check_limits
from memory.models import Tag
from memory.queries.tags import descriptions_for, get_tag, tags_for
from memory.shapes import SKILL
from review.actions.deciding import decide
from review.actions.editing import change_item, open_revision
from review.actions.retagging import move_approvals, save_retagged
from review.models import Promotion, Verdict
from review.queue.placing import place
from review.queue.topics import is_about

LONGEST_DESCRIPTION = 300
_WAITING = Q(status=Promotion.Status.PENDING, tier=Tier.TEAM)


@dataclass
class Renamed:
    changed: int = 0
    # They get the new tag once a second reviewer agrees, or with a revision that was already waiting.
    pending: int = 0
    # Approved items, which only a reviewer retags.
    left: int = 0


@transaction.atomic
def describe_tag(actor: Actor, name: str, description: str, version: str | None = None) -> None:
    """A reviewer's description is for everyone. Anyone else's, and any agent's, is its owner's alone."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    name, description = _name(name), " ".join(redact(description).split())
    if len(description) > LONGEST_DESCRIPTION:
        raise Invalid(f"A tag's description can have {LONGEST_DESCRIPTION} characters.")
    if description != (tag := get_tag(actor, name)).description:
        require_version(version, tag.state, "This tag")
    owner = None if _decides(actor) else actor.user
    actor.project.tags.filter(name=name, owner=owner).delete()
    if description:
        actor.project.tags.create(name=name, owner=owner, description=description)


def rename_tag(actor: Actor, name: str, to: str, version: str | None = None) -> Renamed:
    """With the tags under it. Renaming to a tag that exists merges the two. Safe to repeat if it is cut short."""
    actor.require(Ability.CONTRIBUTE)
    name, to = _name(name), _name(to)
    if SKILL in (name, to):
        raise Invalid(f"The tag {SKILL} marks skills, and cannot be renamed or merged into.")
    if is_under(to, name):
        raise Invalid("The new name must not be the old one, or lie under it.")
    require_version(version, get_tag(actor, name).state, "This tag")

    def moved(tag: str) -> str:
        return to + tag[len(name) :] if is_under(tag, name) else tag

    for tag in tags_for(actor, name):
        _name(moved(tag.name))
    if _decides(actor):
        _extend_protection(actor, name, moved)
    outcome = Renamed()
    for item_id in _items_to_retag(actor, name):
        with transaction.atomic():
            lock_project(actor.project)
            item = Item.objects.select_related("claim").get(id=item_id)
            if item.status == Item.Status.ACTIVE:
                _retag(actor, item, moved, outcome)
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


def _items_to_retag(actor: Actor, name: str) -> list[Any]:
    """A reviewer's rename reaches the queue too, or the next approval would bring the old tag back."""
    ids = list(served_and_own_items(actor).filter(tagged(name)).values_list("id", flat=True))
    if _decides(actor):
        ids += actor.project.promotions.filter(_WAITING, tagged(name)).values_list("item", flat=True)
    return list(dict.fromkeys(ids))


def _retag(actor: Actor, item: Item, moved: Callable[[str], str], outcome: Renamed) -> None:
    wording = _retagged(item.claim, moved)
    waiting = item.promotions.filter(_WAITING).first()
    if waiting and _decides(actor):
        _retag_waiting(waiting, moved)
        outcome.changed += not waiting.is_revision
        outcome.pending += waiting.is_revision
    elif wording == item.claim.wording:
        return
    elif item.tier == Tier.LOCAL:
        change_item(actor, item.id, tags=wording.tags)
        outcome.changed += 1
    elif _decides(actor):
        # Tags are signed, so an approved item gets a revision, which the reviewer approves at the gate.
        revision = open_revision(actor, add_claim(item, wording, project_itself(item.project_id)))
        decided = decide(actor, revision.id, Verdict.Choice.APPROVE, "A tag was renamed.", quotes=())
        # Undo in the queue is for the reviewer's last decision there. A rename is undone by renaming back.
        decided.verdicts.update(undo=None)
        is_done = decided.decided_at is not None
        outcome.changed += is_done
        outcome.pending += not is_done
    else:
        outcome.left += 1


def _retag_waiting(promotion: Promotion, moved: Callable[[str], str]) -> None:
    """It keeps its author and its approvals."""
    item, earlier = promotion.item, promotion.claim
    if (wording := _retagged(earlier, moved)) == earlier.wording:
        return
    claim = add_claim(item, wording, project_itself(item.project_id), after=earlier)
    claim.author_id = earlier.author_id
    claim.save(update_fields=["author"])
    move_approvals(promotion, claim)
    promotion.claim = claim
    promotion.save(update_fields=["claim"])
    if item.claim_id == earlier.id:
        use_claim(item, claim)
        save_retagged(item)
    place(promotion)


def _retagged(claim: Claim, moved: Callable[[str], str]) -> Wording:
    return check_limits(replace(claim.wording, tags=tuple(sorted(set(map(moved, claim.tags))))))


@transaction.atomic
def _extend_protection(actor: Actor, name: str, moved: Callable[[str], str]) -> None:
    """A tag that a policy protects stays protected under its new name. The old topic stays, as it matches words too."""
    lock_project(actor.project)
    names = [tag.name for tag in tags_for(actor, name)]
    for policy in actor.project.policies.all():
        topics = list(policy.protected_topics)
        for old in names:
            if _is_protected(old, policy.protected_topics) and not _is_protected(moved(old), topics):
                topics.append(moved(old))
        if added := topics[len(policy.protected_topics) :]:
            policy.protected_topics = topics
            policy.save(update_fields=["protected_topics"])
            audit(actor, "changed policy", f"{policy.tier}: protects {', '.join(added)}"[:200])


def _is_protected(tag: str, topics: list[str]) -> bool:
    return is_about(Wording("", "", (tag,)), topics)


def _move_descriptions(actor: Actor, moved: Callable[[str], str]) -> None:
    """Where the new name has a description already, that one stays."""
    for tag in _changeable_descriptions(actor):
        if moved(tag.name) != tag.name:
            tag.name = moved(tag.name)
            if actor.project.tags.filter(name=tag.name, owner=tag.owner_id).exists():
                tag.delete()
            else:
                tag.save()


def _changeable_descriptions(actor: Actor) -> QuerySet[Tag]:
    return descriptions_for(actor) if _decides(actor) else actor.project.tags.filter(owner=actor.user)


def _decides(actor: Actor) -> bool:
    return actor.can(Ability.REVIEW) and not actor.agent


def _name(name: str) -> str:
    name = spelled(redact(name))
    if not 0 < len(name) <= LONGEST_TAG:
        raise Invalid(f"A tag has 1 to {LONGEST_TAG} characters, unlike {name[:100]!r}.")
    return name
