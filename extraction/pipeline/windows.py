"""Packs excerpts into prompts of the size that a model can take."""

from collections.abc import Sequence
from dataclasses import replace

from extraction.pipeline.reading import FRAME, LEAD_IN, pieces
from extraction.pipeline.shapes import Excerpt, Window

SMALLEST_SPLIT = 300


def pack(excerpts: Sequence[Excerpt], size: int) -> list[Window]:
    groups: list[list[Excerpt]] = []
    used = size
    for piece in (piece for excerpt in excerpts for piece in pieces(excerpt, size)):
        if used + piece.size + FRAME > size:
            groups.append([])
            used = 0
        groups[-1].append(piece)
        used += piece.size + FRAME
    return _chained(groups, None)


def halves(window: Window) -> list[Window]:
    """Empty when the window is too small for splitting to help."""
    total = sum(excerpt.size + FRAME for excerpt in window.excerpts)
    if total < SMALLEST_SPLIT:
        return []
    parts = [piece for excerpt in window.excerpts for piece in pieces(excerpt, total * 2 // 3)]
    middle = used = 0
    while middle < len(parts) - 1 and used < total // 2:
        used += parts[middle].size + FRAME
        middle += 1
    split = _chained([parts[:middle], parts[middle:]], window.lead_in, min(LEAD_IN, total // 8))
    return [replace(window, excerpts=half.excerpts, lead_in=half.lead_in) for half in split]


def ending_of(excerpt: Excerpt, size: int = LEAD_IN) -> Excerpt:
    return replace(excerpt, start=max(excerpt.start, excerpt.end - size))


def _chained(groups: list[list[Excerpt]], lead_in: Excerpt | None, size: int = LEAD_IN) -> list[Window]:
    windows = []
    for group in filter(None, groups):
        if any(excerpt.turn.new for excerpt in group):
            windows.append(Window(group, lead_in and ending_of(lead_in, size)))
        lead_in = group[-1]
    return windows
