"""One goal applied to one conversation: choose what to read, ask the model, check what it says."""

from collections import defaultdict
from collections.abc import Sequence

from core.llm.chat import Chat
from core.llm.failures import BadOutput, CutOff, ModelFailure, Overflow, Refused
from extraction.pipeline import screening
from extraction.pipeline.checking import check
from extraction.pipeline.proposing import proposals_in, propose
from extraction.pipeline.reading import choose, joined
from extraction.pipeline.shapes import (
    Aim,
    Dropped,
    Excerpt,
    Extraction,
    Finding,
    Passage,
    Proposal,
    Turn,
    Window,
)
from extraction.pipeline.windows import halves, pack
from extraction.pipeline.wording import word

# A cut-off reply is paid for, unlike an overflow, so a model that never stops gets few second chances.
SPLITS_AFTER_CUT_OFF = 2
# Nor is a whole conversation paid for when its first windows all bring nonsense.
FAILURES_BEFORE_GIVING_UP = 3


def extract(turns: Sequence[Turn], aim: Aim, chat: Chat) -> Extraction:
    reading = choose(turns, aim)
    work = _Work(turns, aim, chat)
    if not chat.model.is_small:
        for window in pack(reading.excerpts, chat.model.window_chars):
            work.read(window)
    elif reading.excerpts:
        focus = screening.focus_of(aim, chat)
        messages = screening.messages_in(reading.excerpts, focus, chat.model.window_chars)
        # All the screening comes first, because a server is quickest when prompts begin alike.
        for window in [wanted for message in messages if (wanted := work.screen(message, focus))]:
            work.read(window)
    if work.failures and not work.answered:
        raise work.failures[0]
    reasons = [reading.shortfall, *(f"Some items may be missing. {failure}" for failure in work.failures)]
    partial = " ".join(dict.fromkeys(filter(None, reasons)))
    return Extraction(work.findings(), work.dropped, work.passages(), partial)


class _Work:
    def __init__(self, turns: Sequence[Turn], aim: Aim, chat: Chat) -> None:
        self.turns, self.aim, self.chat = turns, aim, chat
        self.kept: dict[str, Finding] = {}
        self.dropped: list[Dropped] = []
        self.shown: dict[int, list[Excerpt]] = defaultdict(list)
        self.failures: list[ModelFailure] = []
        self.answered = False

    def screen(self, window: Window, focus: screening.Focus) -> Window | None:
        self._note(window.excerpts)
        try:
            wanted = screening.screen(window, self.aim, focus, self.chat)
        except BadOutput as failure:
            self._fail(failure)
            return None
        self.answered |= not wanted
        return wanted

    def read(self, window: Window, splits: int = SPLITS_AFTER_CUT_OFF) -> None:
        self._note([window.lead_in, *window.excerpts] if window.lead_in else window.excerpts)
        try:
            self._keep((word if window.kind else propose)(window, self.aim, self.chat), window)
        except Overflow:
            if not (smaller := halves(window)):
                raise
            for half in smaller:
                self.read(half, splits)
        except CutOff as failure:
            smaller = halves(window) if splits else []
            for half in smaller:
                self.read(half, splits - 1)
            # Splitting may have found these again in other words, so only other quotes are added.
            taken = [finding.quote for finding in self.kept.values()]
            whole = [item for item in proposals_in(failure.partial) if item.content and item.quote]
            if whole := [item for item in whole if item.quote not in taken]:
                self._keep(whole, window)
            if not smaller:
                self._fail(failure)
        except (BadOutput, Refused) as failure:
            self._fail(failure)

    def findings(self) -> list[Finding]:
        order = {turn.id: index for index, turn in enumerate(self.turns)}
        return sorted(self.kept.values(), key=lambda finding: (order[finding.turn_id], finding.start))

    def passages(self) -> list[Passage]:
        return [
            Passage(turn.id, turn.speaker, excerpt.start, excerpt.end)
            for turn in self.turns
            for excerpt in joined(self.shown.get(turn.id, ()))
        ]

    def _note(self, excerpts: Sequence[Excerpt]) -> None:
        for excerpt in excerpts:
            self.shown[excerpt.turn.id].append(excerpt)

    def _fail(self, failure: ModelFailure) -> None:
        self.failures.append(failure)
        if len(self.failures) >= FAILURES_BEFORE_GIVING_UP and not self.answered:
            raise failure

    def _keep(self, proposals: list[Proposal], window: Window) -> None:
        self.answered = True
        for proposal in proposals:
            outcome = check(proposal, window, self.turns)
            if isinstance(outcome, Dropped):
                self.dropped.append(outcome)
                continue
            wording = " ".join(outcome.content.casefold().split())
            if rival := self.kept.get(wording):
                outcome, lesser = sorted([rival, outcome], key=lambda finding: -finding.confidence)
                self.dropped.append(Dropped(lesser.title, lesser.quote, "It repeats another item."))
            self.kept[wording] = outcome
