"""Finds the elements, such as `<system_instruction>…</system_instruction>`, that programs put around a prompt.

Agents add new ones with every release, so a wrapper is known by its shape: an element with a compound name,
on lines of its own, at the start or the end of the message. Markup in a sentence or a code fence is the person's.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from core.speakers import Speaker

Pieces = list[tuple[Speaker, str]]

# The tags are the program's, and the words inside are not.
_HOLDS_TYPED_WORDS = re.compile(
    r"command_args|bash_input|user_memory_input"
    r"|(\w+_)?(user|human)_?(query|message|request|input|prompt|question|text|feedback)"
)
_HOLDS_OUTPUT = ("bash_stdout", "bash_stderr")
# Claude Code puts this where the person pasted, which may be in the middle of a sentence.
PASTE = "pasted_content"
# Names that only programs choose. They mark a wrapper between a person's lines too.
_PROGRAM_NAME = re.compile(
    r"(system|ide|hook|command|local_command|environment|session|teammate)_\w+"
    r"|\w+_(reminder|notification|event|hook)|cross_session_message|user_instructions"
    r"|skill|heartbeat|timestamp|wake"
)
# Names with no `_` or `-` that mark a wrapper all the same, as in `<reminder>`, `<AppContext>` and `<app:context>`.
_WRAPPER_WORD = re.compile(
    r"system|environment|memory|memories|attachments|[\w:]*(reminder|notification|metadata)|[\w:]+context"
)
# Only a web page's or a document's markup has these.
_MARKUP_ATTRIBUTE = re.compile(r"\s(class|className|style|href|xmlns\S*|(@|:|v-)[\w.:-]+)=")
# Names that people choose to give a prompt some structure, as in `<task>` or `<coding_rules>`.
# A program names whose they are, as in `<workspace_rules>`.
_PROMPT_SECTION = re.compile(
    r"task|instructions|notes?|scope|(my|our)_\w+"
    r"|(?!(\w+_)?(app|agent|user|org|workspace|repo|memory|platform|runtime|harness)_)(\w+_)?"
    r"(rules?|requirements?|criteria|constraints?|guidelines?|conventions?|standards?|preferences?|style|format"
    r"|examples?|goals?|steps)"
)
_TAG_OR_FENCE = re.compile(
    # A tag may also stand in square brackets, as in `[APP_CONTEXT]…[/APP_CONTEXT]`.
    r"(?:<|(?P<square>\[))(?P<closing>/?)(?P<name>[A-Za-z][\w:-]{0,80})"
    r"(?P<attributes>(?(square) [\w ]{1,80}|(?:\s[^<>]{0,2000}|/)))?(?(square)\]|>)"
    r"|^ {0,3}(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})",
    re.MULTILINE,
)
_LINE_END = re.compile(r"[ \t]*(\r?\n|\Z)")
_SENTENCE_GOES_ON = re.compile(r"[ \t]+[^\s<]|[,.;:?!]")
_LONGEST_INDENT = 40


class _Element(NamedTuple):
    # In lower case, with `_` for `-`.
    name: str
    start: int
    content: slice
    end: int
    attributes: str


def split_at_wrappers(text: str, *, nested: bool = False) -> Pieces:
    """Empty if the text has no wrapper."""
    if "<" not in text and "[/" not in text:
        return []
    if _is_cut_short(text):
        return [(Speaker.SYSTEM, text)]
    pieces: Pieces = []
    position = 0
    for wrapper in _wrappers(text):
        pieces.append((Speaker.HUMAN, text[position : wrapper.start]))
        position = wrapper.end
        speaker, content = _content_speaker(wrapper.name), text[wrapper.content]
        if speaker is None:
            pieces.append((Speaker.SYSTEM, text[wrapper.start : wrapper.end]))
        elif speaker is Speaker.HUMAN and not nested:
            pieces += split_at_wrappers(content, nested=True) or [(speaker, content)]
        else:
            pieces.append((speaker, content))
    return [*pieces, (Speaker.HUMAN, text[position:])] if pieces else []


def _content_speaker(name: str) -> Speaker | None:
    if _HOLDS_TYPED_WORDS.fullmatch(name):
        return Speaker.HUMAN
    return Speaker.TOOL if name in _HOLDS_OUTPUT else None


def _is_cut_short(text: str) -> bool:
    """Telemetry limits a message's length, which may take off a wrapper's closing tag."""
    tag = _TAG_OR_FENCE.match(text)
    if not tag or tag[0][0] != "<" or tag[0].endswith("/>") or not _PROGRAM_NAME.fullmatch(_name(tag)):
        return False
    return bool(_LINE_END.match(text, tag.end())) and f"</{tag['name']}" not in text


def _wrappers(text: str) -> list[_Element]:
    elements = list(_outermost(text))
    candidates = [element for element in elements if _may_wrap(element, text)]
    if any(_is_prompt_section(element) for element in elements):
        # Someone who writes a prompt in tags chooses compound names too.
        candidates = [element for element in candidates if _is_certain(element.name) or element.attributes]
    # What stands before each candidate, and then after the last.
    starts = [0, *(element.end for element in candidates)]
    ends = [*(element.start for element in candidates), len(text)]
    gaps = [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]
    typed = [number for number, gap in enumerate(gaps) if gap]
    if not typed:
        return candidates
    return [
        element
        for number, element in enumerate(candidates)
        if _is_certain(element.name)
        or number < typed[0]
        # After a colon comes what the person is showing.
        or (number >= typed[-1] and not gaps[number].endswith(":"))
    ]


def _is_certain(name: str) -> bool:
    return name == PASTE or bool(_content_speaker(name) or _PROGRAM_NAME.fullmatch(name))


def _is_prompt_section(element: _Element) -> bool:
    name = element.name
    return not (_is_certain(name) or element.attributes) and bool(_PROMPT_SECTION.fullmatch(name))


def _may_wrap(element: _Element, text: str) -> bool:
    if _is_certain(element.name):
        return True
    if _MARKUP_ATTRIBUTE.search(element.attributes):
        return False
    if "_" not in element.name and not _WRAPPER_WORD.fullmatch(element.name):
        # A delivery such as `<channel source="ci">`, unlike `<task>`.
        is_whole_message = element.start == 0 and element.end == len(text)
        if not (element.attributes and (is_whole_message or element.name == "context")):
            return False
    is_one_line = text.find("\n", element.start, element.end) < 0
    return not (is_one_line and _SENTENCE_GOES_ON.match(text, element.end))


def _outermost(text: str) -> Iterator[_Element]:
    """The elements that are in no other element and no code fence."""
    tokens = list(_TAG_OR_FENCE.finditer(text))
    closings = _closings(text, tokens)
    position, fence = 0, ""
    for token in tokens:
        if token.start() < position:
            continue
        if mark := token["fence"]:
            fence = mark if not fence else "" if mark.startswith(fence) else fence
        elif (closing := closings.get(token.start())) and (not fence or token["name"] == PASTE):
            position = closing.end()
            content = slice(token.end(), closing.start())
            yield _Element(_name(token), token.start(), content, position, token["attributes"] or "")


def _closings(text: str, tokens: list[re.Match[str]]) -> dict[int, re.Match[str]]:
    """By the start of each opening tag that begins a block, the tag that closes it."""
    closings = {}
    unclosed: dict[str, list[int]] = defaultdict(list)
    last_closed: dict[str, int] = {}
    last_closing_end = 0
    for token in tokens:
        if token["fence"]:
            continue
        name = (token["square"] or "") + token["name"]
        if token["closing"]:
            if openings := unclosed[name]:
                last_closed[name] = openings.pop()
            elif name not in last_closed or text[token.start() - 1] != "\n":
                continue
            # A closing tag left over, at the start of a line, shows that the one before it was quoted.
            closings[last_closed[name]] = token
            last_closing_end = token.end()
        elif _begins_block(text, token, last_closing_end):
            if token[0].endswith("/>"):
                closings[token.start()] = token
                last_closing_end = token.end()
            else:
                unclosed[name].append(token.start())
    return closings


def _begins_block(text: str, tag: re.Match[str], last_closing_end: int) -> bool:
    """A tag in the middle of a sentence is someone writing about it."""
    start = tag.start()
    before = text[max(last_closing_end, start - _LONGEST_INDENT) : start]
    if not before.rpartition("\n")[2].strip():
        return True
    if tag["name"] == PASTE:
        return not before.endswith("`")
    return _is_certain(_name(tag)) and bool(_LINE_END.match(text, tag.end()))


def _name(tag: re.Match[str]) -> str:
    return tag["name"].lower().replace("-", "_")
