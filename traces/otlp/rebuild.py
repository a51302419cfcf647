"""One conversation from its steps. The result depends on which steps there are, never on how they arrived.

Every ref appears in it at least once, so the stored messages hold all the text that a later rebuild needs.
"""

from collections.abc import Iterable

from traces.otlp.authors import TextOf
from traces.otlp.builder import Builder
from traces.otlp.entries import Placed, in_order
from traces.otlp.steps import Role, Step

# Time, rank among equal times, and the number of inputs, which is -1 for a step's end.
Moment = tuple[int, int, int, Step]


class Rebuild:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        # How often each ref occurs in the conversation.
        self.counts: dict[str, int] = {}
        self.length = 0
        self._builder = Builder()
        self._identities: set[tuple[object, ...]] = set()
        self._errors: set[str] = set()
        self._logged_calls: set[tuple[str, str]] = set()
        self._latest: Moment | None = None

    def unseen(self, steps: Iterable[Step]) -> list[Step]:
        distinct = {step.identity: step for step in steps}
        return [step for identity, step in distinct.items() if identity not in self._identities]

    def start(self, steps: Iterable[Step], text_of: TextOf) -> list[Placed]:
        """The whole conversation."""
        return self.extend(self.unseen(steps), text_of) or []

    def extend(self, steps: list[Step], text_of: TextOf) -> list[Placed] | None:
        """The messages that unseen steps add at the end. None if they change earlier ones: then start afresh."""
        calls = _logged_calls(steps)
        moments = _moments([*(step for step in steps if step.role != Role.MODEL_PART), *calls.values()])
        errors = {ref for step in steps for ref in step.errors} - self._errors
        is_late = bool(self._latest and moments and moments[0] < self._latest)
        if is_late or not self._logged_calls.isdisjoint(calls) or any(ref in self.counts for ref in errors):
            return None
        builder = self._builder
        for _, _, size, step in moments:
            if size < 0:
                builder.finish(step)
            elif step.role == Role.TOOL:
                builder.start_tool(step)
            elif step.role == Role.EVENT:
                builder.event(step)
            else:
                builder.call(step, text_of)
        entries, demoted = list(in_order(builder.order)), builder.authors.demoted
        if self.length + len(entries) < builder.count or any(one.number <= self.length for one in demoted):
            return None
        builder.order, builder.authors.demoted = [], []
        self.steps += steps
        self.length = builder.count
        self._identities.update(step.identity for step in steps)
        self._errors |= errors
        self._logged_calls.update(calls)
        self._latest = moments[-1] if moments else self._latest
        placed = []
        for entry in entries:
            ref, ids = entry.ref, (entry.step.trace_id, entry.step.span_id)
            self.counts[ref] = (count := self.counts.get(ref, 0)) + 1
            placed.append(Placed(f"{ref}:{count}", entry.voice, ref in self._errors, entry.time, *ids))
        return placed

    def keys(self) -> set[str]:
        return {f"{ref}:{number}" for ref, count in self.counts.items() for number in range(count)}


def _moments(steps: list[Step]) -> list[Moment]:
    moments = []
    for step in steps:
        moments.append((step.start, step.role, len(step.inputs), step))
        # Other steps run inside these, so their outputs come when they end, and before what starts then.
        if step.outputs and step.role in (Role.TOOL, Role.WRAPPER):
            moments.append((step.end, len(Role) if step.end == step.start else -1 - step.role, -1, step))
    return sorted(moments)


def _logged_calls(steps: list[Step]) -> dict[tuple[str, str], Step]:
    """Each model call that was logged in parts, as one step."""
    calls: dict[tuple[str, str], Step] = {}
    for part in sorted((step for step in steps if step.role == Role.MODEL_PART), key=lambda step: step.start):
        if call := calls.get(name := (part.trace_id, part.span_id or str(part.start))):
            inputs, outputs = call.inputs + part.inputs, call.outputs + part.outputs
            part = call._replace(end=part.end, inputs=inputs, outputs=outputs)
        calls[name] = part
    return calls
