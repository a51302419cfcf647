"""The tags in use, with what they stand for."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import F, Q, QuerySet

from core.access import Actor
from core.versions import State, version_of
from knowledge.models import Tier
from knowledge.queries import served_and_own_items
from knowledge.search import tag_inventory
from knowledge.tags import is_under, spelled, with_parents
from memory.models import Tag


@dataclass(frozen=True)
class Usage:
    name: str
    description: str
    # Items with this tag or one under it: approved ones, and the reader's local ones.
    approved: int
    local: int

    @property
    def state(self) -> State:
        return {"Description": self.description, "In use": "yes" if self.approved or self.local else "no"}

    @property
    def version(self) -> str:
        return version_of(self.state)


def descriptions_for(actor: Actor) -> QuerySet[Tag]:
    return actor.project.tags.filter(Q(owner=None) | Q(owner=actor.user))


def tags_for(actor: Actor, under: str = "", order: str = "name") -> list[Usage]:
    approved = dict(tag_inventory(actor))
    own = served_and_own_items(actor).filter(tier=Tier.LOCAL).values_list("claim__tags", flat=True)
    local = Counter(tag for tags in own for tag in with_parents(tags))
    # The team's description comes last, and wins.
    described = dict(
        descriptions_for(actor).order_by(F("owner").asc(nulls_last=True)).values_list("name", "description")
    )
    names = sorted({*approved, *local, *described}, key=lambda name: name.split(":"))
    found = [
        Usage(name, described.get(name, ""), approved.get(name, 0), local[name])
        for name in names
        if not under or is_under(name, spelled(under))
    ]
    return sorted(found, key=lambda tag: -tag.approved - tag.local) if order == "use" else found


def get_tag(actor: Actor, name: str) -> Usage:
    """Any name can be described, so one that nothing has is a tag too."""
    name = spelled(name)
    return next((tag for tag in tags_for(actor, name) if tag.name == name), Usage(name, "", 0, 0))
