"""An instruction file as proposals, one for each rule. Each must mean alone what it meant in the file."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

from core.errors import Invalid
from core.redaction import redact
from knowledge.wording import LONGEST_CONTENT, LONGEST_TAG, LONGEST_TITLE
from memory.imports.blocks import BRACKETED, MARKER, Block, Document, Kind, read_blocks
from memory.imports.outline import Rule, rules_among
from memory.imports.scopes import Scope, scope_of
from memory.imports.titles import shortened, title_for
from memory.shapes import LONGEST_PASSAGE
from memory.text import both_ends

# What `knowledge pull --into` wrote is already known.
_OWN_BLOCK = re.compile(
    r"^<!-- gleanwell:begin(?:(?!^<!-- gleanwell:begin).)*?^<!-- gleanwell:end -->", re.DOTALL | re.MULTILINE
)
# "# CLAUDE.md" names the file, and governs nothing.
_FILE_NAME = re.compile(r"(?i)\A(?:agents?|claude|gemini|copilot-instructions)\.md(?:\s*[-–—:|]\s+|\Z)")
# A section's number, and apostrophes.
_NOT_IN_TAG = re.compile(r"\A\d+[.)][\d.]*\s|['’]")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
# For the words that number a part, and for closing and opening its code again.
_ROOM_IN_PART = 200
# What governs many rules is repeated in each, so the items can be much longer than the file.
MOST_REPEATED = 5_000_000


def rules_in(text: str, name: str, folder: str = "") -> list[dict[str, Any]]:
    """`name` is the file's path from the top of its checkout. `folder` limits every rule to that folder."""
    scope, lines = scope_of(text, name, folder), text.split("\n")
    # Emptied and not removed, so that the lines keep their numbers.
    body = "\n".join([""] * scope.length + lines[scope.length :])
    document = read_blocks(_OWN_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), body))
    tops = [block for block in document.blocks if block.level == 1]
    limits, file = list(map(redact, scope.lines)), f"{folder}/{name}" if folder else name
    proposals, room = [], len(text) + MOST_REPEATED
    for rule, notes in _rules_of(document):
        names = [_name_of(block) for block in (*rule.context, *rule.closing)]
        title = title_for(
            rule, names if any(names) else [redact(scope.description)], redact(_in_short(scope))
        )
        opening = "".join(f"{line}\n" for line in [*limits, *_context_lines(rule.context)])
        parts = list(_fitted(rule, notes, LONGEST_CONTENT - len(opening)))
        if (room := room - sum(len(opening) + len(part) for part in parts)) < 0:
            raise Invalid("Its headings and footnotes are too long to repeat in each rule. Split the file.")
        shared = {
            "type": "procedural" if any(block.kind == Kind.STEPS for block in rule.body) else "semantic",
            # A lone top heading names the document, and would tag every item alike.
            "tags": _tags([block for block in rule.context if block.level and [block] != tops]),
            "source": _source(
                file, lines, [*rule.context, *rule.body, *rule.closing, *notes], scope.length if limits else 0
            ),
        }
        for number, part in enumerate(parts, 1):
            count = f" (part {number} of {len(parts)})" if len(parts) > 1 else ""
            numbered = shortened(title, LONGEST_TITLE - len(count)) + count
            proposals.append(
                {"title": numbered, "content": opening + part + (count and f"\n{count[1:]}"), **shared}
            )
    return proposals


def _rules_of(document: Document) -> Iterator[tuple[Rule, list[Block]]]:
    """Each with its link targets and footnotes. A footnote that no rule cites is a rule itself."""
    uncited = dict.fromkeys(document.definitions.values())
    for rule in rules_among(document.blocks):
        if any(MARKER.sub("", block.text).strip() for block in rule.body):
            notes = _cited(rule, document.definitions)
            for note in notes:
                uncited.pop(note, None)
            yield rule, notes
    yield from ((Rule((), (note,)), []) for note in uncited)


def _in_short(scope: Scope) -> str:
    return ", ".join(scope.globs) or (scope.called and "when asked for")


def _name_of(block: Block) -> str:
    return _FILE_NAME.sub("", block.text) if block.level else block.text


def _context_lines(context: Sequence[Block]) -> Iterator[str]:
    """Headings share one line. Lead-ins stay as they were written."""
    for is_lead_in, blocks in groupby(context, lambda block: block.kind not in (Kind.HEADING, Kind.WRAPPER)):
        names = list(filter(None, map(_name_of, blocks)))
        if is_lead_in:
            yield from names
        elif names:
            yield " > ".join(name.rstrip(":：") for name in names) + ":"


def _cited(rule: Rule, definitions: dict[str, Block]) -> list[Block]:
    """The link targets and footnotes that the rule needs, and those that they need."""
    cited: dict[str, Block] = {}
    unread = [*rule.context, *rule.body, *rule.closing]
    while unread:
        for label in map(str.lower, BRACKETED.findall(unread.pop(0).text)):
            if label in definitions and label not in cited:
                cited[label] = definitions[label]
                unread.append(definitions[label])
    return list(cited.values())


def _fitted(rule: Rule, notes: list[Block], room: int) -> Iterator[str]:
    """The rule's words. Too long for one item, they come in parts that each keep the prose at both ends."""
    texts = [block.text for block in (*rule.body, *rule.closing)]
    # Beside the entries that qualify it, an entry keeps its marker.
    if rule.is_entry and all(block.kind == Kind.CODE for block in rule.body[1:]):
        first, _, rest = MARKER.sub("", texts[0]).partition("\n")
        texts[0] = f"{first}\n{textwrap.dedent(rest)}".rstrip()
    if notes:
        texts.append("\n".join(note.text for note in notes))
    whole = "\n\n".join(texts)
    if len(whole) <= room or room < LONGEST_CONTENT // 2:
        yield whole
        return
    is_short = [len(text) < room // 8 for text in texts]
    before = f"{texts.pop(0)}\n\n" if is_short[0] else ""
    after = f"\n\n{texts.pop()}" if is_short[-1] else ""
    for part in _parts("\n\n".join(texts), room - len(before) - len(after) - _ROOM_IN_PART):
        yield before + part + after


def _parts(text: str, room: int) -> Iterator[str]:
    """Cut between lines. Code is fenced again in the next part, and a table gets its header again."""
    lines = [
        piece
        for line in text.split("\n")
        for piece in (textwrap.wrap(line, room // 2) if len(line) > room // 2 else [line])
    ]
    part, fence, header = "", "", ""
    for line, following in pairwise([*lines, ""]):
        if len(part) + len(line) > room:
            yield part + fence
            part = f"{fence}\n" if fence else header
        part += f"{line}\n"
        if mark := _FENCE.match(line):
            fence = mark[1][:20] if not fence else "" if mark[1].startswith(fence) else fence
        if "|" in line and re.fullmatch(r"[-:| ]+", following):
            header = f"{line}\n{following}\n"[: room // 4]
        elif "|" not in line:
            header = ""
    yield part.rstrip()


def _tags(headings: list[Block]) -> list[str]:
    names = (_NOT_IN_TAG.sub("", heading.text.lower()) for heading in headings[:2])
    levels = [level for name in names if (level := "-".join(re.findall(r"\w+", name)))]
    tag = ":".join(levels)[:LONGEST_TAG]
    # Joined by a colon, "Key modules" and the heading below it look like a secret's name and value.
    if redact(tag) != tag:
        tag = levels[0][:LONGEST_TAG]
    return [tag] if tag else []


def _source(name: str, lines: list[str], blocks: list[Block], front_matter: int) -> dict[str, str]:
    """The lines that the item was made from, and no others: purging another item must leave none of its words."""
    spans: list[range] = []
    for span in sorted(
        [range(front_matter), *(block.lines for block in blocks)], key=lambda span: span.start
    ):
        if spans and not any(lines[number].strip() for number in range(spans[-1].stop, span.start)):
            spans[-1] = range(spans[-1].start, max(span.stop, spans[-1].stop))
        elif span:
            spans.append(span)
    passage = "\n⋮\n".join("\n".join(lines[span.start : span.stop]) for span in spans)
    numbers = (f"{span.start + 1}–{span.stop}" if len(span) > 1 else str(span.stop) for span in spans)
    return {
        "file": name[-500:],
        "lines": shortened(", ".join(numbers), 200),
        "passage": both_ends(redact(passage), LONGEST_PASSAGE),
    }
