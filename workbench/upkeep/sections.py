"""The one list of what maintenance shows, the most pressing first."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import QuerySet

from core.errors import NotFound
from core.text import MOST_COUNTED
from knowledge.gaps.queries import gaps_for
from memory.queries.resources import overdue_resources
from recurrence.models import Outcome
from recurrence.queries import repeated_although_served, repeated_and_never_served
from review.queries import contested_items
from workbench.upkeep import rows
from workbench.upkeep.queries import Look
from workbench.upkeep.rows import Describe, Row


@dataclass(frozen=True)
class Section:
    kind: str
    heading: str
    meaning: str
    find: Callable[[Look], QuerySet]
    describe: Describe

    def rows(self, look: Look, start: int, end: int) -> list[Row]:
        found = list(self.find(look)[start:end])
        return self.describe(look.actor, found) if found else []


# Lists that are found as a set of ids stay in the ids' order, which spares reading all their items to sort them.
SECTIONS = [
    Section(
        "contested",
        "Contested",
        "Someone flagged these, or they contradict each other. Agents are still served them.",
        lambda look: contested_items(look.actor).order_by("id"),
        rows.contested_rows,
    ),
    Section(
        "program_text",
        "Quoted from a program",
        "A quote behind each of these was taken for a person's words, but a program wrote it."
        " Agents are still served them.",
        Look.misattributed_items,
        rows.dated("A quote turned out to be a program's text, not a person's, on"),
    ),
    Section(
        "suspect",
        "Suspect",
        "Something that these refer to has changed since they were last confirmed.",
        Look.suspect_items,
        rows.dated("What it refers to changed on"),
    ),
    Section(
        "repeated_served",
        "Repeated although served",
        "The agent had these, and a person still had to say them. The wording may be failing.",
        lambda look: repeated_although_served(look.actor).order_by("id"),
        rows.repeated(Outcome.SERVED),
    ),
    Section(
        "repeated_unserved",
        "Repeated and never served",
        "A person had to say these again, to an agent that had not been given them.",
        lambda look: repeated_and_never_served(look.actor).order_by("id"),
        rows.repeated(Outcome.UNSERVED),
    ),
    Section(
        "failing_trials",
        "Failing trials",
        "The latest trial of each of these packs failed.",
        Look.failed_trials,
        rows.trial_rows,
    ),
    Section(
        "expiring_packs",
        "Packs about to expire",
        "Unless renewed or pinned, these go within two days. Their items and installed skills stay.",
        Look.expiring_packs,
        rows.pack_rows,
    ),
    Section(
        "gaps",
        "Gaps",
        "Searches that found no answer. One that was reported stays until someone dismisses it.",
        lambda look: gaps_for(look.actor, as_admin=look.as_admin),
        rows.gap_rows,
    ),
    Section(
        "withdrawn",
        "Withdrawn by their commons",
        "These were archived after the commons that they came from withdrew them.",
        Look.withdrawn_items,
        rows.dated("Withdrawn on"),
    ),
    Section(
        "stale",
        "Stale",
        "Nobody has confirmed these approved items for a long time.",
        Look.stale_items,
        rows.dated("Written or last confirmed on"),
    ),
    Section(
        "never_served",
        "Never served",
        "No search, pull, pack or hook has handed these to an agent.",
        Look.never_served_items,
        rows.dated("Approved on"),
    ),
    Section(
        "own_stale",
        "Stale and unreviewed",
        "These items of yours have not been reviewed, and nobody has confirmed them for a long time.",
        Look.own_stale_items,
        rows.dated("Written or last confirmed on"),
    ),
    Section(
        "overdue_resources",
        "Overdue resources",
        "Past their age limit. Until one is checked, the items that refer to it cannot turn suspect.",
        lambda look: overdue_resources(look.actor),
        rows.resource_rows,
    ),
]
KINDS = [section.kind for section in SECTIONS]


def get_section(kind: str) -> Section:
    if kind not in KINDS:
        raise NotFound(f"There is no such list. The lists are {', '.join(KINDS)}.")
    return SECTIONS[KINDS.index(kind)]


@dataclass(frozen=True)
class Summary:
    section: Section
    # It stops just beyond MOST_COUNTED, or the rows that were asked for.
    count: int
    rows: list[Row]

    @property
    def has_more(self) -> bool:
        return self.count > len(self.rows)


def summarise(look: Look, rows_each: int, kind: str = "") -> list[Summary]:
    summaries = []
    for section in [get_section(kind)] if kind else SECTIONS:
        found = section.find(look)
        count = found[: max(MOST_COUNTED, rows_each) + 1].count()
        first = section.describe(look.actor, list(found[:rows_each])) if count else []
        summaries.append(Summary(section, count, first))
    return summaries
