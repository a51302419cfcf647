"""Writing, sharing and archiving briefs."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from core.access import Actor
from core.actions.projects import audit, lock_project
from core.errors import Forbidden
from core.roles import Ability
from core.versions import Stale
from packs.cids import brief_cid
from packs.queries import items_by_id
from packs.trials.briefs import Outline
from packs.trials.models import Brief
from packs.trials.queries import get_brief, may_change, may_share, readable

_NAMED_BY = 60


@transaction.atomic
def add_brief(actor: Actor, outline: Outline, *, is_listed: bool = True) -> tuple[Brief, bool]:
    """Every member can read it. Writing the same one again gives the existing one."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    return _store(actor, outline, is_listed, is_private=False, is_drafted=False)


@transaction.atomic
def add_briefs(actor: Actor, outlines: Sequence[Outline]) -> None:
    """All or none."""
    for outline in outlines:
        add_brief(actor, outline)


@transaction.atomic
def revise_brief(actor: Actor, brief_id: Any, outline: Outline, version: str | None = None) -> Brief:
    """Its successor is as private as it was. Earlier trials keep the earlier one."""
    earlier = _to_change(actor, brief_id)
    if not readable(actor, [earlier]):
        raise Forbidden("Only someone who can read a brief can edit it.")
    is_same = brief_cid(**outline.content) == earlier.cid and outline.name in ("", earlier.name)
    if version not in (None, earlier.version) and not (is_same and earlier.is_listed):
        raise Stale("This brief", earlier.state)
    _unlist(earlier)
    if earlier.is_private and not outline.name:
        # Every member sees the name, so it must not be made from a private prompt.
        outline = outline.model_copy(update={"name": earlier.name})
    origin = {name: getattr(earlier, name) for name in ("is_private", "is_drafted", "conversation", "owner")}
    revised, _ = _store(actor, outline, True, **origin)
    if revised != earlier:
        Brief.objects.filter(id=earlier.id).update(successor=revised)
    return revised


@transaction.atomic
def share_brief(actor: Actor, brief_id: Any, version: str | None = None) -> Brief:
    """Shows a drafted brief, and every answer to it, to the whole project."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    brief = get_brief(actor, brief_id)
    if brief.is_private:
        if not may_share(actor, brief):
            raise Forbidden("Only the owner of the conversation that it came from can share a brief.")
        _require_seen(brief, version)
        brief.is_private = False
        brief.save(update_fields=["is_private"])
        audit(actor, "shared brief", str(brief.id))
    return brief


@transaction.atomic
def archive_brief(actor: Actor, brief_id: Any, version: str | None = None) -> None:
    brief = _to_change(actor, brief_id)
    if brief.is_listed or brief.successor_id:
        _require_seen(brief, version)
    _unlist(brief)


def _require_seen(brief: Brief, version: str | None) -> None:
    if version not in (None, brief.version):
        raise Stale("This brief", {})


def _store(actor: Actor, outline: Outline, is_listed: bool, **origin: Any) -> tuple[Brief, bool]:
    item = items_by_id(actor, [outline.item_id])[0] if outline.item_id else None
    name = outline.name or " ".join(outline.prompt.split())[:_NAMED_BY]
    same = {"cid": brief_cid(**outline.content), "item": item, **origin}
    if known := actor.project.briefs.filter(**same).exclude(prompt="").first():
        if is_listed:
            known.is_listed, known.name, known.successor = True, name, None
            known.save(update_fields=["is_listed", "name", "successor"])
        return known, False
    claim = item.claim if item else None
    own = {"creator": actor.user, "name": name, "claim": claim, "is_listed": is_listed}
    return actor.project.briefs.create(**same, **own, **outline.content), True


def _to_change(actor: Actor, brief_id: Any) -> Brief:
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    brief = get_brief(actor, brief_id)
    if not (may_change(actor, brief) or may_share(actor, brief)):
        raise Forbidden("Only its maker or a reviewer can change a brief.")
    return brief


def _unlist(brief: Brief) -> None:
    Brief.objects.filter(id=brief.id).update(is_listed=False)
