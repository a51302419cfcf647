"""Tells a person's words from the `user` turns that a parent agent or a framework wrote."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from traces.otlp.entries import Entry
from traces.otlp.steps import CALL, DELEGATION, HUMAN, SYSTEM, Role, Step

TextOf = Callable[[str], str | None]

# A shorter request may be inside another text by chance.
SHORTEST_QUOTED = 16


@dataclass(slots=True)
class _Trace:
    request: Entry | None = None
    # The system prompts of its first model call.
    prompts: list[str] | None = None
    tools: list[Step] = field(default_factory=list)
    awaits_tool: bool = False


class Authors:
    """Is shown every step, in order of time."""

    def __init__(self) -> None:
        # Taken for a person's request, until a later step showed the request inside them.
        self.demoted: list[Entry] = []
        self._traces: dict[str, _Trace] = defaultdict(_Trace)

    def note_tool(self, step: Step) -> None:
        trace = self._traces[step.trace_id]
        trace.tools = [tool for tool in trace.tools[-100:] if tool.end >= step.start] + [step]

    def note_call(self, step: Step, prompts: list[str]) -> None:
        trace = self._traces[step.trace_id]
        trace.prompts = prompts if trace.prompts is None else trace.prompts
        trace.awaits_tool = bool(step.outputs) and step.outputs[-1][0] == CALL

    def has_other_prompts(self, step: Step, prompts: list[str]) -> bool:
        return self._traces[step.trace_id].prompts not in (None, prompts)

    def is_inside_tool(self, step: Step) -> bool:
        return any(map(step.is_inside, self._traces[step.trace_id].tools))

    def judge(self, entry: Entry, prompts: list[str], text_of: TextOf, *, continues: bool) -> None:
        """Sets the voice of the `user` turn that ends a call. `continues`: its history was seen before."""
        trace = self._traces[entry.step.trace_id]
        request = trace.request
        if (
            request
            and request.step is not entry.step
            and (request.step.role == Role.WRAPPER or not continues)
        ):
            is_other_agent = self.has_other_prompts(entry.step, prompts)
            asked, sent = ((text_of(one.ref) or "").strip() for one in (request, entry))
            shorter = min(len(asked), len(sent))
            is_telling = shorter >= SHORTEST_QUOTED or is_other_agent or request.step.role == Role.WRAPPER
            if shorter and asked != sent and is_telling and asked in sent:
                entry.voice = SYSTEM
            elif shorter and asked != sent and is_telling and sent in asked and not trace.awaits_tool:
                request.voice = SYSTEM
                self.demoted.append(request)
            elif not continues and (is_other_agent or trace.awaits_tool):
                entry.voice = DELEGATION
        if entry.voice == HUMAN:
            trace.request = entry
