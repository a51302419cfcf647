"""What a chain is made of."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from django.urls import reverse

from core.access import Actor


class State(StrEnum):
    SOUND = "sound"
    BROKEN = "broken"
    # Erased on purpose, which is no fault.
    PURGED = "purged"
    # There is nothing to check it against.
    UNCHECKED = "unchecked"


@dataclass
class Hop:
    # result, score, output, brief, rendering, pack, claim, verdict, quote or conversation.
    kind: str
    key: Any
    label: str
    # How the hop before it leads here.
    link: str = ""
    detail: str = ""
    # Its page, if the viewer may open one.
    path: str = ""
    # Its hash or CID.
    address: str = ""
    # What a pulled or installed file should hold.
    text: str = ""
    # The viewer may not read it, so it holds none of its words. It is checked all the same.
    is_closed: bool = False
    unless_broken: State = State.SOUND
    # In words that give away nothing of a closed hop.
    faults: list[str] = field(default_factory=list)
    rests_on: list["Hop"] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.key}"

    @property
    def state(self) -> State:
        return State.BROKEN if self.faults else self.unless_broken

    @property
    def holds_fault(self) -> bool:
        return any(hop.faults for hop in self.walk())

    def walk(self) -> Iterator["Hop"]:
        yield self
        for hop in self.rests_on:
            yield from hop.walk()


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    label: str


@dataclass
class Chain:
    """Results measure renderings, which are made from the pack, which includes the claims. An item has only a claim."""

    root_id: str
    claims: list[Hop]
    pack: Hop | None = None
    # Each with the results that measure it.
    renderings: list[tuple[Hop, list[Hop]]] = field(default_factory=list)

    @property
    def hops(self) -> list[Hop]:
        """Each once, though several quotes may lead to one conversation. Where one finds it broken, it is."""
        tops = [hop for rendering, results in self.renderings for hop in (*results, rendering)]
        found: dict[str, Hop] = {}
        for top in (*tops, *filter(None, [self.pack]), *self.claims):
            for hop in top.walk():
                if hop.id not in found or (hop.faults and not found[hop.id].faults):
                    found[hop.id] = hop
        return list(found.values())

    @property
    def root(self) -> Hop:
        return next(hop for hop in self.hops if hop.id == self.root_id)

    @property
    def broken(self) -> list[Hop]:
        return [hop for hop in self.hops if hop.faults]

    @property
    def edges(self) -> list[Edge]:
        pairs = [(hop, under) for hop in self.hops for under in hop.rests_on]
        pairs += [(result, rendering) for rendering, results in self.renderings for result in results]
        if self.pack:
            pairs += [(rendering, self.pack) for rendering, _ in self.renderings]
            pairs += [(self.pack, claim) for claim in self.claims]
        return [Edge(hop.id, under.id, under.link) for hop, under in pairs]


def page(actor: Actor, name: str, *arguments: Any) -> str:
    return reverse(name, args=[actor.project.slug, *arguments])
