"""How rows read in a tool's reply."""

from collections.abc import Sequence
from textwrap import indent

from core.versions import version_of
from knowledge.models import Item, Tier
from knowledge.trust import Trust
from memory.models import Command
from memory.queries.items import Context
from memory.queries.resources import Seen
from memory.shapes import Result
from memory.text import both_ends
from workbench.upkeep.rows import Row

# A longer item is shown in a list by its title alone. It is never cut.
LONGEST_LISTED = 1500
LONGEST_OUTPUT = 300


def is_listed_whole(item: Item) -> bool:
    return len(item.claim.content) <= LONGEST_LISTED


def item_lines(item: Item, trust: Trust, *, whole: bool = False) -> str:
    facts = [
        item.tier == Tier.LOCAL and "unreviewed",
        trust.suspect and "suspect: what it refers to has changed",
        trust.corroborations and f"confirmed by {trust.corroborations}",
        trust.contradictions and f"flagged by {trust.contradictions}",
        item.type != "semantic" and item.type,
        item.claim.tags and f"tags {', '.join(item.claim.tags)}",
        f"version {version_of(item.state)}",
    ]
    head = f"- {item.claim.title} ({'; '.join([f'id {item.id}', *(str(fact) for fact in facts if fact)])})"
    content = item.claim.content if whole or is_listed_whole(item) else "Long: read it with `ids`."
    return head if content.rstrip(".") == item.claim.title else f"{head}\n{indent(content, '  ')}"


def context_lines(context: Context) -> list[str]:
    item, origin = context.item, context.origin
    lines = [f"  refs: {', '.join(item.claim.wording.refs)}"] if item.claim.wording.refs else []
    if origin:
        lines.append(
            f"  written in: {' '.join(filter(None, [origin.tool, origin.branch, origin.commit[:12]]))}"
        )
    for link in context.relations:
        source, target = ("this" if one == item.id else one for one in (link.source_id, link.target_id))
        lines.append(f"  link: {source} {link.kind} {target}")
    return lines + [indent(command_lines(one.command), "  ") for one in context.attachments if one.command]


def command_lines(command: Command) -> str:
    facts = [
        command.outcome,
        f"{command.created_at:%Y-%m-%d}",
        command.folder and f"in {command.folder}",
        command.duration_ms is not None and f"{command.duration_ms / 1000:g} s",
        command.purpose,
        command.skill_id and f"skill {command.skill_id}",
        f"id {command.id}",
    ]
    head = f"- $ {both_ends(command.command)} ({'; '.join(str(fact) for fact in facts if fact)})"
    failed = command.outcome == Command.Outcome.FAILURE and command.output
    return f"{head}\n{indent(both_ends(command.output, LONGEST_OUTPUT), '  ')}" if failed else head


def resource_line(seen: Seen) -> str:
    checked_at = seen.resource.checked_at
    facts = [
        f"checked {checked_at:%Y-%m-%d}" if checked_at else "never checked",
        seen.is_overdue and "overdue",
        "deleted" if seen.is_gone else seen.is_outdated and "changed since this snapshot",
        seen.description,
        seen.refresh and f"refresh: {seen.refresh}",
    ]
    return f"- {seen.resource.uri} ({'; '.join(str(fact) for fact in facts if fact)})"


def due_line(row: Row) -> str:
    # No tool takes the id of a gap or a resource.
    named = f" (id {row.pack_id or row.id})" if row.pack_id or row.claim_id else ""
    return f"- {row.title}{named}: {row.reason}"


def result_lines(results: Sequence[Result]) -> list[str]:
    return [
        " ".join(str(part) for part in (f"{number}. {result.status}", result.id, result.detail) if part)
        for number, result in enumerate(results, 1)
    ]
