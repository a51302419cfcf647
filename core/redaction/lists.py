"""Several secrets under one heading: seed phrases, recovery codes and the data of a Kubernetes Secret."""

import re
from collections.abc import Iterator

from core.redaction import lookalikes, passwords, randomness
from core.redaction.patterns import BREAK, MARGIN, QUOTE, Pattern, Span, line_start

_SEED = (
    rf"(?i:seed(?: is|(?:{QUOTE})? ?[:=])|mnemonic|wallet|metamask"
    r"|(?:recovery|secret|backup|seed|12|24)[ _-]?(?:phrase|words))"
)
_CODES = r"(?i:(?:recovery|backup|scratch|2fa|mfa|totp)[ _-]?(?:codes?|keys?|secret|seed))"
_DATA = rf"\b(?:data|stringData)(?::{BREAK}|{QUOTE}: ?\{{)"
TRIGGER = f"{_SEED}|{_CODES}|{_DATA}"

_IS_SEED = Pattern(_SEED)
_IS_CODES = Pattern(_CODES)
# The words of BIP 39 have three to eight letters, and none of these is among them.
_NO_SEED_WORD = r"(?:the|and|for|with|are|was|not|from|but|has|its|our|your|words?|seed|should)\b"
_SEED_WORD = rf'(?!{_NO_SEED_WORD})[a-z]{{3,8}}\b(?!\\*":)'
_PHRASE = Pattern(rf"\b{_SEED_WORD}(?:[\s,\"'\\]{{1,12}}(?:\d\d?[.):]? +)?{_SEED_WORD}){{11,}}+")
_CODE = Pattern(
    r"(?<![\w./-])(?:[A-Za-z\d]{4,8}(?:-[A-Za-z\d]{4,8})+|\d{4,5} \d{4,5}|[A-Z2-7]{4}(?: [A-Z2-7]{4}){3,}"
    r"|[a-z2-7]{4}(?: [a-z2-7]{4}){7}|[A-Za-z\d]{8,32})(?![\w/(-]|\.\w)"
)
_BETWEEN_CODES = Pattern(r"""(?:[\s,;*•`"'\\|-]|\d\d?[.)]|and)*""")
_SECRET_KIND = Pattern(rf"\bkind(?:{QUOTE})?: ?(?:{QUOTE})?(\w+)")
_YAML_ENTRY = Pattern(rf"{BREAK}{MARGIN}( +)[\w.-]+: +(?:{QUOTE})?([^\s\"'\\][^\r\n\"'\\]*)(?:{QUOTE})?")
_JSON_ENTRY = Pattern(rf"(\s*){QUOTE}[\w.-]+{QUOTE}: ?{QUOTE}([^\"\\]*){QUOTE},?")
_REACH = 100
_DOCUMENT = 1500


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    if _IS_CODES.fullmatch(text, start, end):
        yield from _codes(text, end)
    elif _IS_SEED.search(text[start:end]):
        # The phrase may also come first, as in "... is my seed phrase".
        line = max(floor, line_start(text, start, 3 * _REACH))
        phrase = _PHRASE.search(text, end, end + 5 * _REACH) or _PHRASE.search(text, line, start)
        if phrase and phrase.start() < end + _REACH and not _is_sentence(phrase[0]):
            yield phrase.span()
    elif _is_in_secret(text, start):
        yield from _entries(text, start, end)


def _is_sentence(words: str) -> bool:
    """Few words of BIP 39 end as plurals, past tenses and adverbs do."""
    endings = re.findall(r"(?:[^su]s|[^e]ed|[a-z]{3}ing|ly)\b", words)
    return 5 * len(endings) > len(re.findall("[a-z]+", words)) + 3


def _codes(text: str, start: int) -> Iterator[Span]:
    last = None
    for code in _CODE.finditer(text, start, start + _DOCUMENT):
        follows = last is not None and _BETWEEN_CODES.fullmatch(text, last, code.start())
        if not follows and (last is not None or code.start() > start + _REACH):
            return
        has_digit = any(map(str.isdigit, code[0]))
        is_code = code[0].replace("-", "").replace(" ", "").isdigit() or passwords.is_possible(code[0])
        if is_code and (has_digit or follows) and (follows or not randomness.is_wording(code[0])):
            last = code.end()
            yield code.span()


def _is_in_secret(text: str, position: int) -> bool:
    """kubectl prints the kind after the data, and people write it before."""
    before = text[max(0, position - _DOCUMENT) : position].rpartition("---")[2].rpartition("apiVersion")[2]
    kinds = _SECRET_KIND.compiled.findall(before)[-1:] or _SECRET_KIND.compiled.findall(
        text, position, position + _DOCUMENT
    )
    return kinds[:1] == ["Secret"]


def _entries(text: str, start: int, end: int) -> Iterator[Span]:
    is_json = text[end - 1] == "{"
    position = end if is_json else text.index(":", start) + 1
    indent = None
    while entry := (_JSON_ENTRY if is_json else _YAML_ENTRY).match(text, position):
        indent = indent or entry[1]
        if not is_json and entry[1] != indent:
            return
        position = entry.end()
        if not lookalikes.is_placeholder(entry[2]) and not re.fullmatch(r"[|>][+-]?", entry[2]):
            yield entry.span(2)
