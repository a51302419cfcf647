"""Importing instruction files from the pages. The command reads them with the same code, and sends proposals."""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction

from core.access import Actor
from core.errors import Invalid
from memory.actions.proposals import propose
from memory.imports.previews import Preview, Row
from memory.imports.sources import Source, source_in
from memory.shapes import MOST_ENTRIES, Where

MOST_ITEMS, MOST_LINES = 1000, 10_000
_OTHERWISE = "Choose fewer files, or use gleanwell knowledge import."


@dataclass(frozen=True)
class Imported:
    # By the name of the file.
    rows: dict[str, list[Row]]

    @property
    def totals(self) -> Counter[str]:
        return Counter(row.status for rows in self.rows.values() for row in rows)

    @property
    def replacing(self) -> int:
        return sum(row.status == "new" and bool(row.detail) for rows in self.rows.values() for row in rows)


def import_files(actor: Actor, files: list[tuple[str, str]], folder: str, *, dry_run: bool) -> Imported:
    """`files` are names and texts. `folder` limits their rules to that folder. New items are nominated."""
    if sum(text.count("\n") for _, text in files) > MOST_LINES:
        raise Invalid(f"The page takes {MOST_LINES:,} lines at a time. {_OTHERWISE}")
    sources = [(name, _source_in(name, text, folder)) for name, text in files]
    if (count := sum(len(source.items) for _, source in sources)) > MOST_ITEMS:
        raise Invalid(f"This would make {count:,} items, and the page takes {MOST_ITEMS:,}. {_OTHERWISE}")
    preview, imported = Preview(), Imported({})
    with transaction.atomic():
        for name, source in sources:
            rows, where = imported.rows.setdefault(name, []), Where.of_import(name)
            for start in range(0, len(source.items), MOST_ENTRIES):
                batch = source.items[start : start + MOST_ENTRIES]
                results = propose(
                    actor, batch, where, nominate=True, dry_run=dry_run, fingerprints=source.fingerprints
                )
                rows += preview.rows(batch, [vars(result) for result in results])
    return imported


def _source_in(name: str, text: str, folder: str) -> Source:
    try:
        source = source_in(text, name, folder)
    except Invalid as problem:
        raise Invalid(f"{name}: {problem.detail}") from None
    if source.kind not in ("instructions", "skill"):
        raise Invalid(f"{name} holds no instructions. Import it with gleanwell knowledge import.")
    return source
