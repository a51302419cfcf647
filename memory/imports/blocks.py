"""An instruction file's Markdown as blocks that keep their words and their line numbers."""

import re
import textwrap
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.tree import SyntaxTreeNode

from core.errors import Invalid
from core.redaction import redact

DEEPEST_WRAPPER = 20
MARKER = re.compile(r"\A *(?:[-+*]|\d+[.)])(?:[ \t]+|$)")
BRACKETED = re.compile(r"\[([^\[\]\n]+)\]")
EMPHASISED = re.compile(r"[^\w*<]*(\*{1,3}|_{1,3}|<(?:b|strong|h\d)>)[^*\n]+(?:\1|</\w+>)[^\w*]*")

_INCLUDES = re.compile(r"@\S+(?:\s+@\S+)*")
_DEFINITION = re.compile(r"\[([^\[\]\n]+)\]:")
_OPENING = re.compile(r"\s*<([^\W\d][\w:.-]*)((?:\s[^<>]*)?)(?<!/)>")
_CLOSING = re.compile(r"</([^\W\d][\w:.-]*)>\s*$")
_SUMMARY = re.compile(r"\s*<summary[^<>]*>(.*?)</summary>", re.DOTALL)
_TAG = re.compile(r"</?[^\W\d][\w:.-]*(?:\s[^<>]*)?/?>")
# HTML that only lays text out. Its name says nothing about the text.
_LAYOUT = {"details", "div", "section", "center", "p", "br", "hr", "img"}
# HTML that is part of the text, and is kept as it was written.
_MARKUP = re.compile(
    r"[abiu]|em|strong|span|code|pre|kbd|su[bp]|h\d|[uo]l|li|table|t[rdh]|thead|tbody|summary"
)


class Kind(Enum):
    HEADING = auto()
    PROSE = auto()
    BULLETS = auto()
    STEPS = auto()
    CODE = auto()
    TABLE = auto()
    # A pair of tags, such as <never> or <details>. Its text is its name.
    WRAPPER = auto()
    # A horizontal rule.
    BREAK = auto()


_KINDS = {
    "bullet_list": Kind.BULLETS,
    "ordered_list": Kind.STEPS,
    "fence": Kind.CODE,
    "code_block": Kind.CODE,
    "table": Kind.TABLE,
    "hr": Kind.BREAK,
}


@dataclass(frozen=True)
class Block:
    kind: Kind
    # Redacted, as a title or a tag may hold only part of it, and half a secret is not found.
    text: str
    # Counted from 0.
    lines: range
    level: int = 0
    # A list's entries, or what a wrapper holds.
    children: tuple["Block", ...] = ()


@dataclass
class Document:
    blocks: list[Block] = field(default_factory=list)
    # Link targets and footnotes, by their labels in lower case.
    definitions: dict[str, Block] = field(default_factory=dict)


def read_blocks(text: str) -> Document:
    # Pasted text often has a no-break space after a marker, which Markdown would take for prose.
    text = re.sub(r"(?m)^( *(?:[-+*]|#+|\d+[.)]))\xa0", r"\1 ", text)
    labels = Counter(label.lower() for label in BRACKETED.findall(text))
    document = Document()
    document.blocks = _blocks(text, 0, document, {label for label in labels if labels[label] > 1}, 0)
    return document


def _blocks(text: str, offset: int, document: Document, cited: set[str], depth: int) -> list[Block]:
    if depth > DEEPEST_WRAPPER:
        raise Invalid(f"Its tags are nested more than {DEEPEST_WRAPPER} deep, at line {offset + 1}.")
    lines = text.split("\n")

    def block_of(node: SyntaxTreeNode, kind: Kind, children: tuple[Block, ...] = ()) -> Block:
        assert node.map
        first, end = node.map
        words = "\n".join(lines[first:end]).rstrip()
        span = range(offset + first, offset + first + words.count("\n") + 1)
        return Block(kind, redact(words), span, children=children)

    blocks = []
    tokens = _PARSER.parse(text, {"ends": _ends_in(lines), "cited": cited})
    for node in SyntaxTreeNode(tokens).children:
        kind = _KINDS.get(node.type, Kind.PROSE)
        entries = node.children if kind in (Kind.BULLETS, Kind.STEPS) else ()
        block = block_of(node, kind, tuple(block_of(entry, Kind.PROSE) for entry in entries))
        if node.type == "heading":
            name = redact(" ".join(node.children[0].content.split()))
            blocks.append(Block(Kind.HEADING, name, block.lines, int(node.tag[1])))
        elif node.type == "wrapper":
            name, inside, skipped = _unwrapped("\n".join(lines[slice(*node.map or ())]))
            first = block.lines.start
            children = tuple(_blocks(inside, first, document, cited, depth + 1))
            if children or "<summary" in block.text:
                kind = Kind.WRAPPER if children else Kind.PROSE
                blocks.append(Block(kind, redact(name), range(first, first + skipped + 1), 0, children))
        elif node.type == "definition" and node.content not in document.definitions:
            document.definitions[node.content] = block
        elif node.type == "tag" and (name := _name_of(block.text)):
            # A tag that is never closed leads in to what follows.
            blocks.append(Block(Kind.PROSE, f"{name}:", block.lines))
        elif node.type != "comment" and not _is_left_out(block, blocks[-1:]):
            blocks.append(block)
    return blocks


def _is_left_out(block: Block, before: list[Block]) -> bool:
    """Bare tags, and `@file` lines that no sentence introduces."""
    is_introduced = any(earlier.text.rstrip("*").endswith(":") for earlier in before)
    is_include = bool(_INCLUDES.fullmatch(block.text)) and not is_introduced
    return block.kind == Kind.PROSE and (is_include or not _TAG.sub("", block.text).strip())


def _name_of(text: str) -> str:
    tag = _OPENING.match(text)
    if not tag or tag[1].lower() in _LAYOUT:
        return ""
    return " ".join(f"{tag[1].replace('_', ' ')}{tag[2]}".split())


def _unwrapped(text: str) -> tuple[str, str, int]:
    """The name, the text inside with its lines where they were, and how many more lines the name takes."""
    name, inside = _name_of(text), _CLOSING.sub("", _OPENING.sub("", text, count=1))
    skipped = 0
    if summary := _SUMMARY.match(inside):
        name = " ".join([name, *_TAG.sub("", summary[1]).split()]).strip()
        skipped = summary[0].count("\n")
        inside = "\n" * skipped + inside[summary.end() :]
    first, _, rest = inside.partition("\n")
    return name, f"{first.strip()}\n{textwrap.dedent(rest)}", skipped


def _ends_in(lines: list[str]) -> dict[int, int]:
    """For each line that opens a wrapper or a comment, the line that closes it."""
    ends: dict[int, int] = {}
    opened: dict[str, list[int]] = defaultdict(list)
    for number, line in enumerate(lines):
        if line.lstrip().startswith("<!--"):
            opened["<!--"].append(number)
        elif (tag := _OPENING.match(line)) and _may_wrap(tag[1], line):
            opened[tag[1]].append(number)
        if "-->" in line:
            comments = opened.pop("<!--", [])
            ends |= dict.fromkeys(comments if not line.partition("-->")[2].strip() else [], number)
        if (tag := _CLOSING.search(line)) and opened[tag[1]]:
            ends[opened[tag[1]].pop()] = number
    return ends


def _may_wrap(name: str, line: str) -> bool:
    """With words after its closing tag, it is markup within a sentence."""
    return not _MARKUP.fullmatch(name.lower()) and f"</{name}>" not in line.rstrip().removesuffix(
        f"</{name}>"
    )


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def _take(state: StateBlock, kind: str, start: int, end: int, silent: bool, content: str = "") -> bool:
    if not silent:
        token = state.push(kind, "", 0)
        token.map, token.content, state.line = [start, end], content, end
    return True


def _is_outermost(state: StateBlock, number: int, silent: bool) -> bool:
    """What is indented under a list's entry stays part of the entry."""
    return state.level == 0 or (silent and state.sCount[number] < state.blkIndent)


def _tags(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    line = _line(state, start)
    if not (line.startswith("<") and _is_outermost(state, start, silent)):
        return False
    if (last := state.env["ends"].get(start)) is not None:
        return _take(state, "comment" if line.startswith("<!--") else "wrapper", start, last + 1, silent)
    name = re.split(r"[\s/>]", line.lstrip("</"))[0].lower()
    is_bare = _TAG.fullmatch(line) and not _MARKUP.fullmatch(name)
    return bool(is_bare) and _take(state, "tag", start, start + 1, silent)


def _definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A link's target or a footnote. One that nothing cites is prose like any other."""
    label = _DEFINITION.match(_line(state, start))
    if not (label and label[1].lower() in state.env["cited"] and _is_outermost(state, start, silent)):
        return False
    last = start
    for number in range(start + 1, end):
        if state.isEmpty(number):
            continue
        is_wrapped = number == last + 1 and _line(state, number)[0].islower()
        if state.sCount[number] <= state.sCount[start] and not is_wrapped:
            break
        last = number
    return _take(state, "definition", start, last + 1, silent, label[1].lower())


def _label_after_list(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Markdown takes "Don't:" directly below a bullet for more of that bullet. Its writer began a new list."""
    if not silent or state.sCount[start] >= state.blkIndent or state.sCount[start] > 0:
        return False
    line = _line(state, start)
    return not line[0].islower() or line.endswith(":")


_PARSER = MarkdownIt("commonmark").enable("table").disable(["html_block", "reference", "inline"])
for _rule in (_tags, _definition, _label_after_list):
    _PARSER.block.ruler.before("lheading", _rule.__name__, _rule, {"alt": ["paragraph", "blockquote"]})
