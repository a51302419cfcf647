"""Tells the other processes, and whoever watches the terminal, how the embedded model is getting on."""

import time

from rich.console import Console
from rich.filesize import decimal
from rich.progress_bar import ProgressBar

from core.embedded.state import Phase, Status, publish

REDRAW_SECONDS = 0.25
LINE_SECONDS = 5
BAR_WIDTH = 24


class Reporter:
    def __init__(self, console: Console) -> None:
        self.console = console
        self.last: Status | None = None
        self.shown_at = 0.0
        self.bar_is_open = False

    def say(self, phase: Phase, detail: str, done: int = 0, total: int = 0) -> None:
        self.report(Status(phase, detail, done, total))

    def report(self, status: Status) -> None:
        if status == self.last:
            return
        publish(status)
        is_news = self.last is None or self.last.detail != status.detail
        self.last = status
        if is_news:
            self._print(status.detail)
        pause = REDRAW_SECONDS if self.console.is_terminal else LINE_SECONDS
        is_due = is_news or status.done == status.total or time.monotonic() - self.shown_at >= pause
        if status.total and is_due:
            self.shown_at = time.monotonic()
            if self.console.is_terminal:
                self._redraw(status)
            else:
                filled = "#" * (BAR_WIDTH * status.done // status.total)
                self._print(f"  [{filled:-<{BAR_WIDTH}}] {_amount(status)}")

    def _print(self, line: str) -> None:
        self.console.out(f"\n{line}" if self.bar_is_open else line, highlight=False)
        self.bar_is_open = False

    def _redraw(self, status: Status) -> None:
        # One line and a visible cursor, so that a kill leaves the terminal as it was.
        self.console.file.write("\r\x1b[2K  ")
        self.console.print(ProgressBar(status.total, status.done, width=BAR_WIDTH), end="")
        self.console.out(f" {_amount(status)} ", end="", highlight=False)
        self.bar_is_open = True


def _amount(status: Status) -> str:
    share = f"{100 * status.done // status.total}%"
    if status.phase == "downloading":
        return f"{share}, {decimal(status.done)} of {decimal(status.total)}"
    return share
