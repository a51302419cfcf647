"""An AGENTS.md or CLAUDE.md, as one item for each rule. A rule keeps its words, and what it hangs on."""

import re
import textwrap
from collections import Counter
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from knowledge.wording import LONGEST_TAG, LONGEST_TITLE
from memory.skill_files import without_front_matter
from memory.text import title_of

# What `knowledge pull --into` wrote is already known.
_OWN_BLOCK = re.compile(r"^<!-- gleanwell:begin.*?^<!-- gleanwell:end -->", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_INCLUDE = re.compile(r"@\S+")
_MARKER = re.compile(r"\A *(?:[-+*]|\d+[.)])[ \t]*(?:\[[ xX]\] )?")
# Under such a heading a numbered list holds rules. Elsewhere it may be steps, which stay together.
_RULES = re.compile(r"rule|guideline|convention|principle|practice|standard|style|instruction", re.IGNORECASE)
# A title carries every heading. One that reverses its rules also goes into their content.
_REVERSING = re.compile(
    r"\b(?:not|never|avoid|forbidden|prohibited|anti-?patterns?)\b|n['’]ts?\b|[❌🚫]", re.IGNORECASE
)


@dataclass
class _Rule:
    headings: list[str]
    content: str
    type: str = "semantic"


def rules_in(text: str) -> list[dict[str, Any]]:
    text = _OWN_BLOCK.sub("", without_front_matter(text))
    # Pasted text often has a no-break space after a marker, which Markdown would take for prose.
    text = re.sub(r"(?m)^( *(?:[-+*]|#+|\d+[.)]))\xa0", r"\1 ", text)
    lines = text.split("\n")
    nodes = SyntaxTreeNode(MarkdownIt("commonmark").enable("table").parse(text)).children
    levels = [node.tag for node in nodes if node.type == "heading"]
    # A lone top heading names the document.
    document = "h1" if levels.count("h1") == 1 else ""
    rules: list[_Rule] = []
    headings: dict[str, str] = {}
    # Whether the last rule is a paragraph of this section, to which code may belong.
    is_open = False

    def source(node: SyntaxTreeNode) -> str:
        assert node.map
        return "\n".join(lines[node.map[0] : node.map[1]]).strip("\n").rstrip()

    for node in nodes:
        words, under = source(node), [name for level, name in headings.items() if level != document]
        lead = rules[-1].content if is_open and rules[-1].content.rstrip("*_").endswith((":", "：")) else ""
        if node.type == "heading":
            headings = {level: name for level, name in headings.items() if level < node.tag}
            headings[node.tag], is_open = " ".join(node.children[0].content.strip("*_: ").split()), False
        elif node.type in ("bullet_list", "ordered_list"):
            context = lead or " ".join(list(headings.values())[-1:])
            are_steps = node.type == "ordered_list" and bool(lead or under) and not _RULES.search(context)
            entries = [words] if are_steps else [_unmarked(source(entry)) for entry in node.children]
            if lead:
                rules.pop()
            for entry in filter(None, entries):
                content = f"{lead}\n{entry}" if lead else entry
                rules.append(_Rule(under, content, "procedural" if are_steps else "semantic"))
            is_open = False
        elif node.type == "hr" or all(map(_INCLUDE.fullmatch, _COMMENT.sub("", words).split())):
            continue
        elif lead or (is_open and node.type in ("fence", "code_block")):
            rules[-1].content += f"\n\n{words}"
        else:
            rules.append(_Rule(under, words.strip()))
            is_open = node.type == "paragraph"
    sections = Counter(content for content, _ in {(rule.content, tuple(rule.headings)) for rule in rules})
    return [_proposal(rule, is_repeated=sections[rule.content] > 1) for rule in rules]


def _unmarked(entry: str) -> str:
    first, _, rest = _MARKER.sub("", entry).partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".strip()


def _opening(content: str) -> str:
    """For a title: a table's columns, the first of some steps, or else the first sentence."""
    first = content.partition("\n")[0]
    if first.startswith("|"):
        return title_of(", ".join(cell.strip() for cell in first.strip("| ").split("|")))
    plain = re.sub(
        r"\*\*|(?m:^```.*|^> )", "", _MARKER.sub("", content) if re.match(r"\d+[.)] ", first) else content
    )
    return title_of(re.split(r"\n *(?:[-+*]|\d+[.)]) ", plain)[0])


def _proposal(rule: _Rule, *, is_repeated: bool) -> dict[str, Any]:
    section = textwrap.shorten(" / ".join(rule.headings), LONGEST_TITLE // 2, placeholder="…")
    words = _opening(rule.content)
    needs_section = section and (is_repeated or _REVERSING.search(section))
    levels = ("-".join(re.findall(r"\w+", heading.lower())) for heading in rule.headings[:2])
    return {
        "title": f"{section}: {words}" if section else words,
        "content": f"{section}:\n{rule.content}" if needs_section else rule.content,
        "type": rule.type,
        "tags": [tag] if (tag := ":".join(filter(None, levels))[:LONGEST_TAG]) else [],
    }
