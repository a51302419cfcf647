"""Finds the rules among a file's blocks, and the headings and lead-ins that govern each.

It goes by shape, so that it holds in any language. Where the shape does not show that two blocks stand
apart, they stay in one rule: a long item costs tokens, and a wrong cut reverses a rule.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from memory.imports.blocks import EMPHASISED, MARKER, Block, Kind
from memory.imports.pointers import needs_whole_list, points_back, points_on, qualifies_previous, states_scope

# Longer than these, a lead-in or all that governs a list is not repeated above each entry. The list stays whole.
LONGEST_LEAD_IN, LONGEST_CONTEXT = 100, 150
# No longer than this, a line is a name such as "Bad" or "React 18", and no rule by itself.
LONGEST_NAME = 24
# Up to this, a list stays whole with the sentence below it. A longer list's entries each repeat the sentence.
LONGEST_CLOSED_LIST = 600
# Up to this, paragraphs that speak of the sections below them are repeated in each.
LONGEST_PREAMBLE = 1000

_SENTENCE_END = re.compile(r"[.!?。！？।؟][*_)\"”]*$")
_COLON_END = re.compile(r"[:：][*_\s]*$")
# A paragraph that names its own subject: "**Errors:** Let them propagate."
_RUN_IN = re.compile(r"\*\*[^*\n]+(?:[:：]\*\*|\*\*[:：])\s*\S")
_GLOSSARY_ENTRY = re.compile(
    r"[*_]*(?:`[^`]+`|\[[^\]]+\]\([^)]+\))[*_]*(?:\s*[:：(]|\s+[-–—#→=]|$)|\*\*[^*]+(?:\*\*:|:\*\*).{1,40}$"
)

Blocks = Sequence[Block]


@dataclass(frozen=True)
class Rule:
    # Headings, wrappers and lead-ins, from the outermost.
    context: tuple[Block, ...]
    body: tuple[Block, ...]
    # The body begins with one entry of a list.
    is_entry: bool = False
    # The sentence below the entry's list.
    closing: tuple[Block, ...] = ()


@dataclass
class _Run:
    """The blocks under one label, and the labels above them."""

    labels: list[Block]
    blocks: list[Block] = field(default_factory=list)


def rules_among(blocks: Blocks, context: tuple[Block, ...] = ()) -> Iterator[Rule]:
    starts: list[int] = []
    for place, block in enumerate(blocks):
        if block.kind == Kind.HEADING and (not starts or block.level <= blocks[starts[-1]].level):
            starts.append(place)
    own = list(blocks[: starts[0]] if starts else blocks)
    lead_in = _take_lead_in(own, context) if starts else ()
    lead_in = (*_take_scope(own), *lead_in) if starts else ()
    yield from _section(own, context)
    for start, end in pairwise([*starts, len(blocks)]):
        heading, above = blocks[start], (*context, *lead_in)
        rules = list(rules_among(blocks[start + 1 : end], (*above, heading)))
        # A heading with nothing under it is a rule itself, unless it is one word, such as "Notes".
        is_rule = lead_in or not re.fullmatch(r"[\W\d]*[A-Za-z.]*\W*", heading.text)
        yield from rules or ([Rule(above, (heading,))] if is_rule else [])


def _take_lead_in(blocks: list[Block], context: Blocks) -> tuple[Block, ...]:
    """Removes and gives the last paragraphs, if they govern the sections that follow."""
    start, length = len(blocks), 0
    for place in reversed(range(len(blocks))):
        length += len(blocks[place].text)
        if blocks[place].kind != Kind.PROSE or length > LONGEST_PREAMBLE:
            break
        closes_list = place > 0 and blocks[place - 1].kind != Kind.PROSE
        if points_on(blocks[place].text) and not closes_list:
            start = place
    if blocks and _leads_sections(blocks, context):
        start = min(start, len(blocks) - 1)
    lead_in = tuple(blocks[start:])
    del blocks[start:]
    return lead_in


def _take_scope(blocks: list[Block]) -> tuple[Block, ...]:
    """The opening paragraph that says where a section holds, with its list of places. Subsections need it too.

    It is removed only if no rule of the section's own follows it.
    """
    for start, block in enumerate(takewhile(lambda block: block.kind == Kind.PROSE, blocks)):
        if states_scope(block.text) and len(block.text) <= LONGEST_PREAMBLE:
            scope = blocks[start : start + 2]
            is_listed = _COLON_END.search(block.text) and scope[-1].kind != Kind.WRAPPER
            if not is_listed or len(scope[-1].text) > LONGEST_PREAMBLE:
                scope = [block]
            if start + len(scope) == len(blocks):
                del blocks[start:]
            return tuple(scope)
    return ()


def _leads_sections(blocks: Blocks, context: Blocks) -> bool:
    """A sentence under the file's title describes the file. Under a lower heading, it introduces what follows."""
    last = blocks[-1]
    longest = LONGEST_PREAMBLE if _COLON_END.search(last.text) else LONGEST_CONTEXT
    if last.kind != Kind.PROSE or len(last.text) > longest:
        return False
    if len(blocks) > 1 and blocks[-2].kind != Kind.PROSE and not _COLON_END.search(last.text):
        return False
    is_title = _is_short_prose(last) and not _SENTENCE_END.search(last.text)
    is_marked = is_title or _COLON_END.search(last.text) or EMPHASISED.fullmatch(last.text)
    return bool(is_marked) or (_has_subheading(context) and _is_introduction(last))


def _has_subheading(context: Blocks) -> bool:
    return any(block.level > 1 for block in context)


def _section(blocks: Blocks, context: tuple[Block, ...]) -> Iterator[Rule]:
    for run in _runs(blocks):
        start = 0
        for place, block in enumerate(run.blocks):
            if block.kind == Kind.WRAPPER:
                before = run.blocks[start:place]
                lead_in = _take_lead_in(before, context)
                yield from _rules_in_run(before, context, run.labels)
                above = (*context, *run.labels, *lead_in)
                rules = list(rules_among(block.children, (*above, block)))
                yield from rules or ([Rule(context, above[len(context) :])] if above != context else [])
                start = place + 1
        yield from _rules_in_run(run.blocks[start:], context, run.labels)


def _runs(blocks: Blocks) -> list[_Run]:
    """Cuts a section at its labels: the bold lines and lead-ins that people write in place of headings."""
    runs = [_Run([])]
    after_break = {block.lines for before, block in pairwise(blocks) if before.kind == Kind.BREAK}
    blocks = [block for block in blocks if block.kind != Kind.BREAK]
    for place, block in enumerate(blocks):
        run, rest = runs[-1], blocks[place + 1 : place + 3]
        if block.lines in after_break and run.blocks and _is_label(block, rest):
            runs.append(_Run([block]))
        elif _starts_subject(run, block):
            runs.append(_Run([block]) if _is_label(block, rest) else _Run([], [block]))
        elif not _is_label(block, rest) or _continues(run, block, rest[0]):
            run.blocks.append(block)
        elif not run.blocks:
            run.labels.append(block)
        elif _introduces(run, block):
            runs.append(_Run([run.blocks.pop(), block]))
        elif (outer := _labels_kept(run.labels, block, _is_label(rest[0], rest[1:]))) is None:
            run.blocks.append(block)
        else:
            runs.append(_Run([*outer, block]))
    return runs


def _starts_subject(run: _Run, block: Block) -> bool:
    """One paragraph with its own subject may still close the list above it. The next such paragraph does not."""
    return bool(
        len(run.blocks) > 1
        and len(run.labels) < 2
        and _RUN_IN.match(run.blocks[-1].text)
        and _RUN_IN.match(block.text)
        and run.blocks[-2].kind != Kind.PROSE
        and not points_back(block.text)
    )


def _introduces(run: _Run, label: Block) -> bool:
    """Whether the sentence above a section's first label governs the labels, as "None of this is allowed." does."""
    if run.labels or any(block.kind != Kind.PROSE for block in run.blocks[-2:]):
        return False
    return _is_introduction(run.blocks[-1]) and bool(len(run.blocks) == 1 or EMPHASISED.fullmatch(label.text))


def _is_introduction(block: Block) -> bool:
    return _is_short_prose(block) and (points_on(block.text) or not _RUN_IN.match(block.text))


def _is_short_prose(block: Block) -> bool:
    return block.kind == Kind.PROSE and len(block.text) <= LONGEST_LEAD_IN


def _is_label(block: Block, rest: Blocks) -> bool:
    if block.kind != Kind.PROSE or not rest:
        return False
    if _COLON_END.search(block.text):
        return True
    if "\n" in block.text or _SENTENCE_END.search(block.text) or not _is_short_prose(block):
        return False
    is_name = len(block.text) <= LONGEST_NAME and len(block.text.split()) < 3
    stands_out = EMPHASISED.fullmatch(block.text) or block.text.isupper() or is_name
    return bool(stands_out) or rest[0].kind != Kind.PROSE


def _continues(run: _Run, label: Block, following: Block) -> bool:
    """Whether the label belongs to what came before, as "Bad:" and "Good:" do to their rule."""
    if not run.blocks:
        return False
    is_example = following.kind == Kind.CODE and (
        len(label.text) <= LONGEST_NAME or run.blocks[-1].kind == Kind.CODE
    )
    is_next_step = following.kind == Kind.STEPS and not re.match(r" *[01][.)]", following.text)
    is_after_bare_code = not run.labels and run.blocks[-1].kind == run.blocks[0].kind == Kind.CODE
    leans_back = points_back(label.text) or qualifies_previous(label.text)
    return is_example or is_next_step or is_after_bare_code or leans_back


def _labels_kept(labels: list[Block], label: Block, has_sublabel: bool) -> list[Block] | None:
    """Which labels still hold under a new one. It replaces one that is written alike. None if there is no telling."""
    alike = [place for place, earlier in enumerate(labels) if _style(earlier) == _style(label)]
    if alike:
        return labels[: alike[0] if has_sublabel else alike[-1]]
    return [] if not labels or (len(labels) == 1 and _style(label) == "emphasised") else None


def _style(label: Block) -> str:
    if EMPHASISED.fullmatch(label.text) or _RUN_IN.match(label.text):
        return "emphasised"
    return "sentence" if _SENTENCE_END.search(label.text) else "plain"


def _rules_in_run(blocks: Blocks, context: tuple[Block, ...], labels: list[Block]) -> Iterator[Rule]:
    for group in _groups(blocks, context) if not labels else filter(None, [blocks]):
        start = next((place for place, block in enumerate(group) if block.kind != Kind.PROSE), len(group))
        lead_ins, listed = (*labels, *group[:start]), group[start:]
        is_long = sum(len(block.text) for block in listed) > LONGEST_CLOSED_LIST
        closing = tuple(listed[-1:]) if is_long and _is_short_prose(listed[-1]) else ()
        listed = listed[: len(listed) - len(closing)]
        if not _stand_apart(listed, (*context, *closing), lead_ins):
            yield Rule((*context, *labels[:-1]), (*labels[-1:], *group))
            continue
        bodies: list[list[Block]] = []
        for block in listed:
            for part in block.children or [block]:
                if bodies and (part.kind == Kind.CODE or qualifies_previous(MARKER.sub("", part.text))):
                    bodies[-1].append(part)
                else:
                    bodies.append([part])
        yield from (Rule((*context, *lead_ins), tuple(body), True, closing) for body in bodies)


def _groups(blocks: Blocks, context: Blocks) -> Iterator[Blocks]:
    """A list, a table or code holds on to the paragraphs on both sides of it.

    Other paragraphs stand apart, except under a subheading, where they share a subject unless each opens in bold.
    """
    cuts = [0]
    for place in range(1, len(blocks)):
        before, block = blocks[place - 1 : place + 1]
        is_lead_in = place + 1 < len(blocks) and blocks[place + 1].kind != Kind.PROSE
        shares_subject = _has_subheading(context) and not before.text[:2] == block.text[:2] == "**"
        if before.kind == Kind.PROSE and points_on(before.text):
            break
        if block.kind == Kind.PROSE and points_back(block.text):
            cuts = [0]
        elif before.kind == block.kind == Kind.PROSE and not (
            is_lead_in or shares_subject or qualifies_previous(block.text)
        ):
            cuts.append(place)
    return (blocks[start:end] for start, end in pairwise([*cuts, len(blocks)]) if end > start)


def _stand_apart(blocks: Blocks, context: Blocks, lead_ins: Blocks) -> bool:
    """Whether these are bullets that each make a rule, with nothing after them but each bullet's code."""
    kinds = [block.kind for block in blocks]
    if kinds[:1] != [Kind.BULLETS] or not {*kinds} <= {Kind.BULLETS, Kind.CODE}:
        return False
    led = sum(len(block.text) for block in lead_ins)
    if led > LONGEST_LEAD_IN or led + sum(len(block.text) for block in context) > LONGEST_CONTEXT:
        return False
    if any(needs_whole_list(block.text) for block in lead_ins or context[-1:]):
        return False
    # Two lists touch only where the marker changes, and "+" against "-" may mean good against bad.
    if (Kind.BULLETS, Kind.BULLETS) in pairwise(kinds):
        return False
    for block, following in zip(blocks, [*kinds[1:], None], strict=True):
        entries = [MARKER.sub("", entry.text) for entry in block.children]
        if any(map(_leads_siblings, entries[:-1])) or (len(entries) > 2 and _is_inventory(entries)):
            return False
        if len(entries) > 1 and following is None and points_back(entries[-1]):
            return False
    return True


def _leads_siblings(entry: str) -> bool:
    if "\n" in entry:
        # A short line at the margin may be the end of a wrapped entry, or a label for the next entries.
        last_line = entry.rpartition("\n")[2]
        return not last_line[0].isspace() and _is_name(last_line)
    is_name = len(entry) <= LONGEST_NAME and EMPHASISED.fullmatch(entry)
    return bool(is_name or _COLON_END.search(entry))


def _is_inventory(entries: list[str]) -> bool:
    """Names, paths or commands. One of them alone would be no rule."""
    names = sum(bool(_GLOSSARY_ENTRY.match(entry)) or _is_name(entry) for entry in entries)
    return names * 3 >= len(entries) * 2


def _is_name(entry: str) -> bool:
    return (
        len(entry.partition(" (")[0]) <= LONGEST_NAME
        and "\n" not in entry
        and not _SENTENCE_END.search(entry)
    )
