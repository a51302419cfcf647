"""Ranked items as Markdown for an agent, within a token budget. A statement is whole or absent, never cut."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate

from core.marks import DELIVERED
from core.text import tokens_in
from knowledge.markup import inline

SMALLEST_BUDGET, LARGEST_BUDGET = 10, 1_000_000
# When not even every title fits, this share of the budget still goes to whole statements.
_WHOLE_SHARE = 0.75
_MARK = f"<!-- {DELIVERED} -->\n"
_TITLES = "\n## Titles only\n\nRead one before relying on it: `gleanwell knowledge find ITEM_ID`\n\n"


class Level(StrEnum):
    FULL = "full"
    TITLE = "title"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Statement:
    item_id: str
    claim_id: str
    title: str
    content: str


@dataclass(frozen=True)
class Layout:
    markdown: str
    # One for each statement.
    levels: list[Level]

    @property
    def tokens(self) -> int:
        return tokens_in(self.markdown)

    @property
    def whole(self) -> int:
        """How many statements are shown in full. They are the first."""
        return self.levels.count(Level.FULL)


def lay_out(statements: Sequence[Statement], budget: int | None, intro: str = "") -> Layout:
    """Over budget, the tail shrinks to titles and is then dropped."""
    head = _MARK + (f"{intro}\n" if intro else "")
    blocks = [blocks_of(one) for one in statements]
    wholes, titles = [whole for whole, _ in blocks], [title for _, title in blocks]
    whole = shown = len(statements)
    if budget is not None:
        whole, shown = _fit(_running_total(wholes), _running_total(titles), budget - tokens_in(head))
    tail = [_TITLES, *titles[whole:shown]] if shown > whole else []
    levels = [Level.FULL] * whole + [Level.TITLE] * (shown - whole) + [Level.DROPPED] * (len(titles) - shown)
    return Layout("".join([head, *wholes[:whole], *tail]), levels)


def blocks_of(one: Statement) -> tuple[str, str]:
    """The statement in full, and by its title alone."""
    title = inline(one.title)
    return f"\n## {title}\n\n{one.content}\n\n(item {one.item_id})\n", f"- {title} (item {one.item_id})\n"


def frame_lines() -> set[str]:
    """The lines that the layout adds around the statements."""
    return set((_MARK + _TITLES).splitlines())


def _running_total(blocks: list[str]) -> list[int]:
    return list(accumulate(map(tokens_in, blocks), initial=0))


def _fit(wholes: list[int], titles: list[int], room: int) -> tuple[int, int]:
    """How many statements are whole, and how many are shown at all."""
    count, heading = len(wholes) - 1, tokens_in(_TITLES)
    if wholes[count] <= room:
        return count, count
    with_every_title = (n for n in range(count) if wholes[n] + heading + titles[count] - titles[n] <= room)
    by_share = bisect_right(wholes, room * _WHOLE_SHARE) - 1
    whole = max(by_share, int(count > 0 and wholes[1] <= room), *with_every_title)
    left = room - wholes[whole] - heading
    return whole, max(whole, bisect_right(titles, titles[whole] + left) - 1)
