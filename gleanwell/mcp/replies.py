"""A tool's reply, and the forms that several tools share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from core.access import Actor
from core.errors import Invalid
from core.marks import DELIVERED
from gleanwell.mcp import lines
from knowledge import servings
from knowledge.gaps.actions import note_gap
from knowledge.models import Delivery, Item, Tier
from memory.shapes import ERROR, Result

CLOSING = "Call confirm on items that held when you checked them, and flag on those that did not."
MOST_LISTED = 200


@dataclass
class Reply:
    lines: list[str]
    is_error: bool = False
    # The items whose words it holds.
    served: Sequence[Item] = field(default_factory=list)
    channel: str = Delivery.Channel.SEARCH
    # What was asked for, if nothing was found.
    missed: str = ""

    @property
    def text(self) -> str:
        body = "\n".join(self.lines)
        return (body if DELIVERED in body[:30] else f"[{DELIVERED}]\n{body}") + f"\n{CLOSING}"

    def record(self, actor: Actor) -> None:
        approved = [(item.id, item.claim_id) for item in self.served if item.tier != Tier.LOCAL]
        servings.record(actor, self.channel, approved)
        if self.missed:
            note_gap(actor, self.missed)


def batch_reply(results: Sequence[Result]) -> Reply:
    """An error only if no entry succeeded."""
    if not results:
        raise Invalid("The batch is empty.")
    return Reply(lines.result_lines(results), is_error=all(result.status == ERROR for result in results))


def listing(rows: Iterable[str], empty: str, most: int = MOST_LISTED) -> list[str]:
    listed = list(rows)
    return [*listed[:most], "There are more."] if len(listed) > most else listed or [empty]
