"""Taking in a SKILL.md, and handing a skill out."""

from contextlib import suppress
from typing import Any

from django.db import transaction

from core.access import Actor, get_or_refuse
from core.actions.projects import lock_project
from core.errors import Invalid, NotFound
from knowledge import servings
from knowledge.mirror.skills import SKILL_FILE
from knowledge.models import Delivery, Item
from knowledge.queries import served_items
from memory import skill_files
from memory.actions.proposals import propose
from memory.actions.revising import revise
from memory.queries.skills import Skill, get_skill, skills_for
from memory.shapes import ERROR, Result, Where


@transaction.atomic
def add_skill(actor: Actor, text: str) -> Result:
    """Sends it to review. An edited copy of one of the project's skills becomes a revision of that skill."""
    lock_project(actor.project)
    file, item = skill_files.read(text), None
    with suppress(NotFound):
        item = get_or_refuse(skills_for(actor), id=file.item_id)
    if not item:
        [result] = propose(actor, [skill_files.proposal_of(file)], Where(tool=SKILL_FILE), nominate=True)
    elif file.is_edited:
        [result] = revise(actor, [skill_files.revision_of(file, _described(item), force=False)])
    else:
        result = Result("unchanged", item.id, "The file has no edits.")
    if result.status == ERROR:
        raise Invalid(result.detail)
    return result


def serve_skill(actor: Actor, item_id: Any) -> Skill:
    """Recorded as served, once for each person and wording."""
    skill = get_skill(actor, item_id)
    servings.record_once(actor, Delivery.Channel.PULL, served_items(actor.project).filter(id=item_id))
    return skill


def _described(item: Item) -> dict[str, str]:
    claim = item.claim
    ids = {"id": str(item.id), "claim_id": claim.id, "original_claim_id": claim.original_id}
    return {**ids, "title": claim.title, "content": claim.content}
