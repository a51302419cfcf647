"""Decides, for each message of each step, whether it is new or repeats one that an earlier step showed."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from traces import history
from traces.otlp.authors import Authors, TextOf
from traces.otlp.entries import Entry, Thread
from traces.otlp.steps import AGENT, CALL, DELEGATION, HUMAN, RESULT, SYSTEM, Role, Step

# How far back to look among equal messages, and among threads.
RECENT = 64
RECENT_THREADS = 4


class Builder:
    """Is shown the steps in order of time."""

    def __init__(self) -> None:
        self.order: list[Entry] = []
        self._equal: dict[str, list[Entry]] = defaultdict(list)
        self._threads: list[Thread] = []
        self.authors = Authors()
        self.count = 0
        self._last_request = self._last_answer = -1
        self._answers: dict[str, Entry] = {}

    def event(self, step: Step) -> None:
        self.order += [self._new(ref, step, step.start) for ref in step.outputs]

    def start_tool(self, step: Step) -> None:
        self.authors.note_tool(step)
        for ref in step.inputs:
            self._add_for_tool(ref, step, step.start)

    def finish(self, step: Step) -> None:
        for ref in step.outputs:
            if step.role == Role.TOOL:
                self._add_for_tool(ref, step, step.end)
            elif not any(
                ref != step.outputs[-1] or one.step.trace_id == step.trace_id for one in self._recent(ref)
            ):
                self.order.append(self._new(ref, step, step.end))

    def call(self, step: Step, text_of: TextOf) -> None:
        sent = step.inputs
        prompts = list(takewhile(lambda ref: ref[0] == SYSTEM, sent))
        answered = next((at for at in range(len(sent) - 1, -1, -1) if sent[at][0] in (AGENT, CALL)), -1)
        thread, found, settled = self._thread_of(step, len(prompts), answered)
        after = found[settled - 1] if settled else None
        for at in range(settled, len(sent)):
            if not found[at]:
                found[at] = self._seen_before(
                    sent[at], step, thread, after, prompts, is_history=at <= answered
                )
                self._join(thread, found[at])
            after = found[at] or after
        continues = answered >= 0 and any(found[len(prompts) : answered + 1])
        found += [self._seen_output(ref, step, found) for ref in step.outputs if step.role != Role.WRAPPER]
        entries = self._fill(step, [*sent, *step.outputs], found, settled)
        new = [at for at in range(settled, len(sent)) if not found[at] and sent[at][0] == HUMAN]
        if new and (thread.delegated or self.authors.is_inside_tool(step)):
            for at in new:
                entries[at].voice = DELEGATION
        elif new and new[-1] > answered:
            self.authors.judge(entries[new[-1]], prompts, text_of, continues=continues)
        if new and not continues:
            thread.delegated = entries[new[-1]].voice == DELEGATION
        self._remember(thread, step, entries, settled)
        if step.role != Role.WRAPPER:
            self.authors.note_call(step, prompts)

    def _thread_of(self, step: Step, prompts: int, answered: int) -> tuple[Thread, list[Entry | None], int]:
        """The thread that a call continues, the entry for each input there, and how many lead unchanged."""
        sent = step.inputs
        # A request sent with no history repeats nothing, whatever its words.
        if answered < 0 and sum(ref[0] == HUMAN for ref in sent) < 2:
            return Thread(), [None] * len(sent), 0
        for thread in reversed(self._threads):
            settled = len(thread.last_refs)
            is_whole = settled > max(answered, prompts) and thread.last_entries[-1].thread is thread
            if is_whole and sent[:settled] == thread.last_refs:
                return thread, [*thread.last_entries, *[None] * (len(sent) - settled)], settled
        holders = (self._equal[ref][-1].thread for ref in reversed(sent[prompts:]) if self._equal.get(ref))
        best: tuple[Thread, list[Entry | None]] = Thread(), [None] * len(sent)
        most = 0
        for thread in list(dict.fromkeys(filter(None, holders)))[:RECENT_THREADS]:
            places = history.align([entry.ref for entry in thread.entries], sent, prompts)
            if (matched := sum(place is not None for place in places[prompts:])) > most:
                most, best = matched, (thread, [None if at is None else thread.entries[at] for at in places])
        return *best, 0

    def _seen_before(
        self,
        ref: str,
        step: Step,
        thread: Thread,
        after: Entry | None,
        prompts: list[str],
        *,
        is_history: bool,
    ) -> Entry | None:
        """The entry for an input that is new to this thread, if another span has already shown it."""
        equal = self._recent(ref)
        if not equal or ref[0] == SYSTEM:
            return equal[0] if equal else None
        others = [entry for entry in equal if entry not in thread.members]
        if is_history:
            later = (entry for entry in others if not after or entry.number > after.number)
            return next(later, others[-1] if others else None)
        if ref[0] == RESULT:
            fitting = (
                one
                for one in others
                if _overlap(one.step, step) or (not one.thread and self._is_current(one, step))
            )
            return next(fitting, None)
        if not others:
            return None
        latest = others[-1]
        is_last_request = latest.number >= self._last_request
        if latest.step.trace_id == step.trace_id:
            is_around = _overlap(latest.step, step) or self.authors.has_other_prompts(step, prompts)
            return latest if is_last_request or is_around else None
        # The call before this one failed, and this one tries again.
        return latest if is_last_request and self._last_answer < latest.number else None

    def _seen_output(self, ref: str, step: Step, inputs: list[Entry | None]) -> Entry | None:
        """Two instrumentations may each wrap the same call."""
        return next(
            (one for one in self._recent(ref) if _overlap(one.step, step) and one not in inputs), None
        )

    def _fill(self, step: Step, refs: list[str], found: list[Entry | None], settled: int) -> list[Entry]:
        """Makes the missing entries. Each goes before the next one that was found, or else at the end."""
        entries: list[Entry] = found[:settled]  # type: ignore[assignment]
        waiting: list[Entry] = []
        for at in range(settled, len(found)):
            entry = found[at]
            if not entry:
                entry = self._new(refs[at], step, step.start if at < len(step.inputs) else step.end)
                waiting.append(entry)
            elif waiting and entry.ref[0] != SYSTEM:
                # A changed system prompt belongs to this turn, not to the start of the history.
                is_earlier_turn = entry.step.trace_id != step.trace_id
                self.order += [one for one in waiting if is_earlier_turn and one.voice == SYSTEM]
                _put_before(entry, [one for one in waiting if not (is_earlier_turn and one.voice == SYSTEM)])
                waiting = []
            entries.append(entry)
        self.order += waiting
        return entries

    def _remember(self, thread: Thread, step: Step, entries: list[Entry], settled: int) -> None:
        if settled or not thread.entries:
            thread.entries += entries[settled:]
        else:
            place_of = {entry: place for place, entry in enumerate(thread.entries)}
            thread.entries = history.weave(thread.entries, entries, [place_of.get(one) for one in entries])
        for entry in entries[settled:]:
            self._join(thread, entry)
        thread.last_refs, thread.last_entries = (step.inputs + step.outputs)[: len(entries)], entries
        if thread not in self._threads[-1:]:
            self._threads = [
                *(one for one in self._threads[1 - RECENT_THREADS :] if one is not thread),
                thread,
            ]
        outputs = entries[len(step.inputs) :]
        if outputs and all(entry.voice == AGENT for entry in outputs):
            self._answers[step.span_id] = outputs[0]

    def _join(self, thread: Thread, entry: Entry | None) -> None:
        if entry:
            thread.members.add(entry)
            entry.thread = thread

    def _add_for_tool(self, ref: str, step: Step, time: int) -> None:
        for entry in self._recent(ref):
            if self._is_current(entry, step) and (not entry.tool or entry.tool.span_id == step.parent_id):
                entry.tool = entry.tool or step
                return
        entry = self._new(ref, step, time)
        entry.tool = step
        # A model that runs tools inside its own span answers after them.
        answer = self._answers.get(step.parent_id)
        if answer and answer.time >= step.end:
            _put_before(answer, [entry])
        else:
            self.order.append(entry)

    def _is_current(self, entry: Entry, step: Step) -> bool:
        return entry.number > self._last_request or _overlap(entry.step, step)

    def _recent(self, ref: str) -> list[Entry]:
        return self._equal[ref][-RECENT:]

    def _new(self, ref: str, step: Step, time: int) -> Entry:
        self.count += 1
        entry = Entry(ref, step, time, self.count, ref[0])
        self._equal[ref].append(entry)
        if entry.voice == HUMAN and not self.authors.is_inside_tool(step):
            self._last_request = entry.number
        elif entry.voice in (AGENT, CALL):
            self._last_answer = entry.number
        return entry


def _put_before(anchor: Entry, entries: Iterable[Entry]) -> None:
    for entry in entries:
        entry.time = min(entry.time, anchor.time)
        anchor.before = anchor.before or []
        anchor.before.append(entry)


def _overlap(earlier: Step, later: Step) -> bool:
    """Whether two steps may be reporting the same thing."""
    return earlier.trace_id == later.trace_id and (
        later.start < earlier.end
        or earlier.span_id in (later.span_id, later.parent_id)
        or later.span_id == earlier.parent_id
    )
