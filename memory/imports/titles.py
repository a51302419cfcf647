"""An imported rule's title. The queue and a pack's tail show only this, so it must not say the opposite."""

import re
import textwrap

from knowledge.wording import LONGEST_TITLE
from memory.imports.blocks import MARKER, Block, Kind
from memory.imports.outline import Rule
from memory.text import title_of

LONGEST_WORDS, FEWEST_WORDS, LONGEST_SCOPE = 90, 24, 40
_DECORATION = re.compile(r"(`+).+?\1|\*\*|</?(?:b|strong|h\d)>|^ *(?:> ?)+|!?\[([^\[\]]+)\]\([^()]*\)", re.M)
_FENCED = re.compile(r"^[ >]*(```|~~~).*?(?:^[ >]*\1[`~]*|\Z)", re.DOTALL | re.MULTILINE)


def title_for(rule: Rule, names: list[str], scope: str) -> str:
    """`names` govern the rule. If they do not all fit, the rule's own words are what is left out."""
    where = f" ({shortened(scope, LONGEST_SCOPE)})" if scope else ""
    path = " > ".join(filter(None, map(plain, names)))
    room = LONGEST_TITLE - len(where)
    words = _words(rule) or ("" if path else plain(rule.body[0].text.strip("`~")))
    if words and (left := room - len(path) - 2) >= FEWEST_WORDS:
        return f"{path}: {_opening(words, left)}".removeprefix(": ") + where
    return shortened(path or "Untitled", room) + where


def plain(text: str) -> str:
    """On one line, without emphasis or a closing colon. Code stays as it is."""
    undecorated = _DECORATION.sub(lambda found: found[0] if found[1] else found[2] or "", text)
    return re.sub(r"(?<=[\w`)])\.$", "", " ".join(undecorated.split()).rstrip(":： "))


def shortened(text: str, room: int) -> str:
    """Without its middle, as many languages put the "not" at the end."""
    if len(text) <= room:
        return text
    head = textwrap.wrap(text[:room], room * 2 // 3)[0]
    tail = text[len(head) + 3 - room :]
    return f"{head} … {tail.partition(' ')[2] or tail}"


def _opening(words: str, room: int) -> str:
    """A whole sentence if there is room, as the word that turns it may stand anywhere."""
    if len(words) <= min(room, LONGEST_WORDS):
        return words
    sentence = title_of(words, len(words))
    if len(sentence) < FEWEST_WORDS or len(sentence) > room - 2:
        return shortened(words, min(room, LONGEST_WORDS))
    return words if len(words) - len(sentence) < 2 else f"{sentence} …"


def _words(rule: Rule) -> str:
    """Prose after a list may forbid all of it. The title then takes the prose, and none of the entries."""
    kinds = [block.kind for block in rule.body]
    start = next((place for place, kind in enumerate(kinds) if kind != Kind.PROSE), len(kinds))
    if Kind.PROSE in kinds[start:]:
        prose = [_line_of(block) for block in rule.body if block.kind == Kind.PROSE]
        return " … ".join(prose if start else ["", *prose]).strip()
    lines = list(filter(None, (_line_of(block) for block in rule.body)))
    if len(lines) > 1 and len(lines[0]) > LONGEST_WORDS // 2 and start:
        lines = lines[:start]
    return ": ".join(lines)


def _line_of(block: Block) -> str:
    if block.kind == Kind.CODE:
        return ""
    if block.kind == Kind.TABLE:
        return ", ".join(filter(None, map(plain, block.text.partition("\n")[0].split("|"))))
    if block.children:
        return "; ".join(map(_line_of, block.children))
    return plain(_FENCED.sub("", MARKER.sub("", block.text)))
