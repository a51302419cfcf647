"""Looks for erased text in a project's rows. Nothing here writes or takes a lock."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from core.models import Project
from core.redaction.recognising import Recogniser
from knowledge.models import Claim
from knowledge.statements import refs_in
from traces.models import Conversation, Message
from workbench.erase.columns import Table, tables, texts_in
from workbench.purge.plans import in_parts

# Between the texts of one row, so that no match runs from one into the next.
_APART = "\0"
_ROWS_IN_MEMORY = 50


class OutOfTime(Exception):
    pass


class Found(NamedTuple):
    row_id: Any
    times: int
    # The conversation of a message, the item of a wording, and otherwise the row itself.
    part_of: Any


@dataclass
class Count:
    places: Counter[str] = field(default_factory=Counter)
    conversations: dict[Any, None] = field(default_factory=dict)
    items: dict[Any, None] = field(default_factory=dict)


def count(project: Project, recogniser: Recogniser, deadline: float) -> Count:
    counted = Count()
    for table in tables().values():
        for found in find(project, table, recogniser, deadline):
            counted.places[table.place] += found.times
            if table.model in (Conversation, Message):
                counted.conversations[found.part_of] = None
            elif table.model is Claim:
                counted.items[found.part_of] = None
    return counted


def find(project: Project, table: Table, recogniser: Recogniser, deadline: float) -> Iterator[Found]:
    """No query stays open between the rows that this gives, so the caller may write. `deadline` is monotonic."""
    rows = table.model._base_manager.order_by()
    part_of = {Message: "conversation", Claim: "item"}.get(table.model, "pk")
    # A claim's body holds all that its other columns do.
    columns = ("body",) if table.model is Claim else table.columns
    for ids in in_parts(_ids_in(project, table, deadline)):
        check_time(deadline)
        read = rows.filter(pk__in=ids).values_list("pk", part_of, *columns).iterator(_ROWS_IN_MEMORY)
        yield from [
            Found(row_id, times, whole)
            for row_id, whole, *values in read
            if (times := recogniser.count(_text_of(table, values)))
        ]


def _ids_in(project: Project, table: Table, deadline: float) -> Iterator[Any]:
    own = table.model._base_manager.order_by()
    if table.model is not Message:
        yield from list(own.filter(**{table.to_project: project}).values_list("pk", flat=True))
        return
    # There may be many millions.
    for conversations in in_parts(project.conversations.order_by("created_at").values_list("id", flat=True)):
        check_time(deadline)
        yield from list(own.filter(conversation__in=conversations).values_list("pk", flat=True))


def _text_of(table: Table, values: list[Any]) -> str:
    if table.model is Claim and (body := values[0]):
        values = [body["statement"], body["topics"], refs_in(body)]
    return _APART.join(texts_in(values))


def check_time(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise OutOfTime
