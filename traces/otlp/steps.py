"""A step is what one span adds to a conversation. It names its messages and holds none of their text."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import orjson

from core.speakers import Kind, Speaker
from traces.history import shared_length

# A ref is one of these letters, then a digest of the message's redacted text.
HUMAN, SYSTEM, AGENT, CALL, DELEGATION, RESULT = "hsacdt"
VOICES = {
    HUMAN: (Speaker.HUMAN, Kind.TEXT),
    SYSTEM: (Speaker.SYSTEM, Kind.TEXT),
    AGENT: (Speaker.AGENT, Kind.TEXT),
    CALL: (Speaker.AGENT, Kind.TOOL_CALL),
    DELEGATION: (Speaker.AGENT, Kind.DELEGATION),
    RESULT: (Speaker.TOOL, Kind.TOOL_RESULT),
}


class Role(IntEnum):
    """Steps that start at the same moment are read in this order."""

    # An agent or chain around other spans, whose messages it mostly repeats.
    WRAPPER = 0
    MODEL = 1
    # Those log records of one model call that came in one request.
    MODEL_PART = 2
    TOOL = 3
    # A log record that tells of something once.
    EVENT = 4


class Step(NamedTuple):
    role: int
    trace_id: str
    span_id: str
    parent_id: str
    start: int
    end: int
    inputs: list[str]
    outputs: list[str]
    # Which of its tool results are failures.
    errors: list[str]

    @property
    def identity(self) -> tuple[object, ...]:
        return self.role, self.trace_id, self.span_id, self.start, len(self.inputs), *self.outputs

    def is_inside(self, tool: "Step") -> bool:
        """By time too, as some instrumentations do not make a sub-agent a child of the tool that runs it."""
        return tool.span_id == self.parent_id or (tool.start < self.start < tool.end and self.end <= tool.end)


@dataclass(slots=True)
class Sent:
    """A step as it arrived."""

    step: Step
    session: str
    source: str
    service: str


def pack(steps: list[Step], earlier: Sequence[Step] = ()) -> bytes:
    """A line to append to those of the `earlier` steps. Of each history it holds what the last one lacked."""
    last = next((step for step in reversed(earlier) if step.role == Role.MODEL), None)
    rows, before = [], last.inputs + last.outputs if last else []
    for step in steps:
        shared = shared_length(before, step.inputs)
        rows.append((step[:6], shared, step.inputs[shared:], step.outputs, step.errors))
        if step.role == Role.MODEL:
            before = step.inputs + step.outputs
    return orjson.dumps(rows) + b"\n"


def unpack(packed: bytes) -> list[Step]:
    steps, before = [], list[str]()
    for line in packed.splitlines():
        for head, shared, rest, outputs, errors in orjson.loads(line):
            steps.append(step := Step._make((*head, before[:shared] + rest, outputs, errors)))
            if step.role == Role.MODEL:
                before = step.inputs + outputs
    return steps
