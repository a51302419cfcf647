"""Skills are procedural items with the tag `skill`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from core.access import Actor, get_or_refuse
from knowledge.models import Item, Relation
from knowledge.queries import items_for_agent, tagged
from knowledge.trust import Trust, trust_of
from memory import skill_files
from memory.models import Command
from memory.queries.attachments import shared_in
from memory.queries.commands import commands_for
from memory.shapes import CHECK, SKILL


class Step(NamedTuple):
    command: str
    folder: str


@dataclass(frozen=True)
class Skill:
    item: Item
    trust: Trust
    references: list[Item]
    steps: list[Step]


def skills_for(actor: Actor) -> QuerySet[Item]:
    return items_for_agent(actor).filter(tagged(SKILL), type="procedural").order_by("-created_at", "id")


def get_skill(actor: Actor, item_id: Any) -> Skill:
    """Its steps are the runs that proved it, or else its own shell blocks."""
    item = get_or_refuse(skills_for(actor), id=item_id)
    linked = item.relations_out.filter(kind=Relation.Kind.REFERENCES).values("target")
    approved = shared_in(actor).filter(item=item).values("command")
    proofs = (
        commands_for(actor)
        .exclude(purpose=CHECK)
        .filter(Q(id__in=approved) | Q(skill=item, owner=actor.user), outcome=Command.Outcome.SUCCESS)
    )
    steps = dict.fromkeys(proofs.order_by("created_at").values_list("command", "folder"))
    return Skill(
        item,
        trust_of([item])[item.id],
        list(items_for_agent(actor).filter(id__in=linked).order_by("created_at", "id")),
        [Step(*step) for step in steps]
        or [Step(block, "") for block in skill_files.shell_blocks(item.claim.content)],
    )
