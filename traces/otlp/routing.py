"""Which conversation a step belongs to.

A span that states a conversation id goes there. Any other goes where its trace goes: to the id that another
span of the trace states, or after the trace whose history it continues, or else to a conversation named
after the trace. What is learnt later moves the steps that came earlier.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from traces.assembly import fingerprint
from traces.otlp.reading import Reading
from traces.otlp.steps import AGENT, CALL, HUMAN, Role, Sent, Step

MOST_OTHERS = 32


@dataclass(slots=True)
class Route:
    trace_id: str
    external_id: str
    # Whether the conversation goes by an id that was sent, and whether this very trace sent it.
    named: bool = False
    stated: bool = False
    # Digests of the history that its longest model call took over, and of the one that it left.
    opens: int | None = None
    closes: int | None = None
    length: int = 0
    follows: bool = False
    # Further conversation ids that its spans state, one a line.
    others: str = ""


class Move(NamedTuple):
    source: str
    target: str
    named: bool
    # Empty when the whole conversation moves.
    trace_id: str = ""


class Router:
    """Takes the stored routes of the reading's traces. `moves` apply, in order, to what was stored before."""

    def __init__(self, reading: Reading, stored: Iterable[Route]) -> None:
        self.routes: dict[str, Route] = {}
        self.moves: list[Move] = []
        self._members: dict[str, list[Route]] = defaultdict(list)
        self._reading = reading
        self._learn(stored)
        for trace_id, session in reading.sessions.items():
            self._state(trace_id, session)
        for sent in reading.sent:
            if trace_id := sent.step.trace_id:
                self._learn([] if trace_id in self.routes else [Route(trace_id, trace_id)])
                _measure(self.routes[trace_id], sent.step)
                _note_other(self.routes[trace_id], sent.session)

    def chain(self, stored: Iterable[Route]) -> None:
        """Joins traces that continue one another. Takes stored routes that may fit those here, oldest first."""
        self._learn(stored)
        endings = defaultdict(list)
        for route in self.routes.values():
            endings[route.closes].append(route)
        for later in self.routes.values():
            if later.opens is None or later.follows:
                continue
            fitting = (
                one for one in reversed(endings[later.opens]) if one.closes is not None and one is not later
            )
            earlier = next((one for one in fitting if not (one.named and later.named)), None)
            if earlier:
                # Each is continued once, so that two people who opened with the same words stay apart.
                earlier.closes, later.opens, later.follows = None, None, True
                source, target = (earlier, later) if later.named else (later, earlier)
                self._move_all(source.external_id, target.external_id, target.named)

    def by_conversation(self) -> dict[str, list[Sent]]:
        grouped = defaultdict(list)
        for sent in self._reading.sent:
            route = self.routes.get(sent.step.trace_id)
            grouped[sent.session or (route.external_id if route else fingerprint(sent.step))].append(sent)
        return grouped

    def sharing_traces(self) -> set[str]:
        """The conversations that have a trace in common with another."""
        shared = (route for route in self.routes.values() if route.others)
        return {name for route in shared for name in (route.external_id, *route.others.split("\n")) if name}

    def _learn(self, routes: Iterable[Route]) -> None:
        for route in routes:
            if route.trace_id not in self.routes:
                for move in self.moves:
                    if move.source == route.external_id and not move.trace_id:
                        route.external_id, route.named = move.target, move.named
                self.routes[route.trace_id] = route
                self._members[route.external_id].append(route)

    def _state(self, trace_id: str, session: str) -> None:
        route = self.routes.get(trace_id)
        if not route:
            self._learn([Route(trace_id, session, named=True, stated=True)])
        elif not route.stated:
            if not route.named:
                self._move_all(route.external_id, session, named=True)
            elif route.external_id != session:
                self.moves.append(Move(route.external_id, session, True, trace_id))
            route.external_id, route.named, route.stated = session, True, True

    def _move_all(self, source: str, target: str, named: bool) -> None:
        if source != target:
            self.moves.append(Move(source, target, named))
            for route in self._members.pop(source, []):
                route.external_id, route.named = target, named
                self._members[target].append(route)


def tools_around(conversations: dict[str, list[Step]]) -> Iterator[tuple[str, Step]]:
    """Some sub-agents have a conversation id of their own. Each gets the bare outline of the tool that ran it."""
    tools = defaultdict(list)
    for name, steps in conversations.items():
        for step in steps:
            if step.role == Role.TOOL and step.inputs:
                tools[step.trace_id].append((name, step))
    for name, steps in conversations.items():
        for step in steps:
            for home, tool in tools[step.trace_id] if step.role < Role.TOOL else ():
                if home != name and step.is_inside(tool):
                    yield name, tool._replace(inputs=[], outputs=[], errors=[])


def _note_other(route: Route, session: str) -> None:
    if session and session != route.external_id:
        others = route.others.split("\n")
        if session not in others and len(others) <= MOST_OTHERS:
            route.others += f"{session}\n"


def _measure(route: Route, step: Step) -> None:
    length = len(step.inputs) + len(step.outputs)
    if step.role not in (Role.MODEL, Role.MODEL_PART) or length <= route.length:
        return
    earlier = step.inputs
    # A call with a parent shares its trace with the rest of the turn, so only the turns before it count.
    if step.parent_id:
        earlier = earlier[: _last(earlier, HUMAN) + 1]
    opens = _ending(earlier)
    route.length, route.opens = length, None if route.follows else opens
    # A call that failed leaves the history as it found it.
    route.closes = _ending(step.inputs + step.outputs) if step.outputs else opens


def _ending(history: list[str]) -> int | None:
    """Of the last answer and what people said before it. Programs keep the rest of a history, or do not."""
    end = _last(history, AGENT + CALL)
    if end < 0:
        return None
    said = "".join([ref for ref in history[:end] if ref[0] == HUMAN]) + history[end]
    return int.from_bytes(blake2b(said.encode(), digest_size=7).digest())


def _last(history: list[str], letters: str) -> int:
    return next((at for at in range(len(history) - 1, -1, -1) if history[at][0] in letters), -1)
