"""An agent's changes to items. New words for an approved one wait for a person."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db import transaction

from core.access import Actor, get_or_refuse
from core.actions.projects import lock_project
from core.errors import Invalid
from core.roles import Ability
from knowledge.actions.evidence import link_contradiction
from knowledge.models import Item, Relation, Tier
from knowledge.queries import items_for_agent
from memory import uris
from memory.actions.attaching import Companions, attach, links_of, show_again
from memory.shapes import SKILL, Result, Revision, each, parse
from review.actions.editing import change_item


def revise(actor: Actor, entries: Sequence[Any]) -> list[Result]:
    actor.require(Ability.CONTRIBUTE)
    return each(entries, partial(_revise, actor))


@transaction.atomic
def _revise(actor: Actor, entry: Any) -> Result:
    revision = parse(Revision, entry)
    lock_project(actor.project)
    item = get_or_refuse(items_for_agent(actor), id=revision.id)
    words = revision.model_dump(include={"title", "content", "tags", "refs"}, exclude_none=True)
    if not (words or revision.links or revision.commands):
        raise Invalid("Give what changes: title, content, tags, refs, links or commands.")
    if "refs" in words:
        words["refs"] = list(map(uris.plain, words["refs"]))
    if "tags" in words and SKILL in item.claim.tags:
        words["tags"].append(SKILL)
    companions = Companions(actor, [revision])
    companions.check(revision)

    wordings, original_id = item.claims.count(), item.claim.original_id
    item = change_item(actor, item.id, version=revision.version, **words)
    is_reworded, is_local = item.claims.count() > wordings, item.tier == Tier.LOCAL
    gained = [_link(item, link) for link in links_of(item, revision)]
    gained.append(
        bool(actor.project.commands.filter(id__in=revision.commands).exclude(skill=item).update(skill=item))
    )
    if is_local or is_reworded:
        gained.append(attach(item, companions.attachments_of(item, revision)))
    if is_local and any(gained) and item.claim.original_id == original_id:
        show_again(actor, item)
    if is_reworded:
        return Result(
            "revised", item.id, "" if is_local else "The approved words are served until a person decides."
        )
    return Result("linked" if any(gained) else "unchanged", item.id)


def _link(item: Item, link: Relation) -> bool:
    if link.target_id == item.id:
        raise Invalid("links: an item cannot be linked to itself.")
    if link.kind == Relation.Kind.WOULD_SUPERSEDE and item.tier != Tier.LOCAL:
        raise Invalid("Only a person lets one approved item supersede another. Flag the old one as stale.")
    if link.kind == Relation.Kind.CONTRADICTS:
        link_contradiction(item, link.target)
        return True
    return Relation.objects.get_or_create(source=item, target_id=link.target_id, kind=link.kind)[1]
