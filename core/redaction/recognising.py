"""Recognises erased texts inside longer ones, from digests that they cannot be read back from.

A text is compared without its white space, and with its ASCII letters in lower case. One pass over the bytes finds
the places where eight of them hash like an erased text's anchor, and a keyed digest decides at each such place.
"""

import hashlib
import html
import json
import re
import secrets
import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

import numpy as np

from core.marks import BLACK

ANCHOR_BYTES = 8
# Enough to pass over nearly every place, and too few to tell the anchor's 64 bits.
_ANCHOR_BITS = 20
_ANCHOR_WITHIN = 200
_MULTIPLIER, _SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(64 - _ANCHOR_BITS)
_BYTES_AT_ONCE = 2**16
_SPACES = string.whitespace.encode()
_LOWER = bytes(range(256)).lower()
_IS_KEPT = np.array([byte not in _SPACES for byte in range(256)])
# What the usual URL encoders leave as it is.
_URL_SAFE = "", "/", "!*'()", "!*'();/?:@&=+$,#"
# What Go, Gson and .NET write as \u escapes.
_ESCAPED_IN_JSON = "<>&", "<>&'=", "<>&'+`"
_JSON_DEPTH = 3


class Digest(NamedTuple):
    """Of one spelling of an erased text."""

    length: int
    anchor_at: int
    anchor_hash: int
    key: str
    value: str


def digests_of(text: str) -> list[Digest]:
    key, digests = secrets.token_hex(16), []
    for data in sorted({_folded(_encoded(spelling)) for spelling in _spellings(text)}):
        if len(data) >= ANCHOR_BYTES:
            places = range(min(len(data) - ANCHOR_BYTES + 1, _ANCHOR_WITHIN))
            at = max(places, key=lambda at: _rarity(data[at : at + ANCHOR_BYTES]))
            digests.append(Digest(len(data), at, int(_hashes(data, at, at + 1)[0]), key, _digest(key, data)))
    return digests


class Recogniser:
    def __init__(self, digests: Iterable[Digest]) -> None:
        self._by_anchor: dict[int, list[Digest]] = defaultdict(list)
        for digest in digests:
            self._by_anchor[digest.anchor_hash].append(digest)
        self._is_anchor = np.zeros(2**_ANCHOR_BITS, bool)
        self._is_anchor[list(self._by_anchor)] = True

    def count(self, text: str) -> int:
        return len(self._spans(_encoded(text)))

    def black_out(self, text: str) -> str:
        """With a mark for each character, so that the text keeps its length and quotes keep their places."""
        pieces = self._split(text)
        pieces[1::2] = [BLACK * len(found) for found in pieces[1::2]]
        return "".join(pieces)

    def find(self, text: str) -> list[str]:
        return self._split(text)[1::2]

    def _split(self, text: str) -> list[str]:
        """Every second piece is an erased text."""
        data = _encoded(text)
        if not (spans := self._spans(data)):
            return [text]
        places = np.flatnonzero(_IS_KEPT[np.frombuffer(data, np.uint8)])
        cuts = [cut for first, after in spans for cut in (places[first], places[after - 1] + 1)]
        return [_decoded(data[start:end]) for start, end in pairwise([0, *cuts, len(data)])]

    def _spans(self, data: bytes) -> list[tuple[int, int]]:
        """In the folded bytes. Those that overlap are joined."""
        spans: list[tuple[int, int]] = []
        for start, end in sorted(self._matches(_folded(data))):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    def _matches(self, data: bytes) -> Iterator[tuple[int, int]]:
        windows = len(data) - ANCHOR_BYTES + 1
        for first in range(0, windows, _BYTES_AT_ONCE):
            hashes = _hashes(data, first, min(first + _BYTES_AT_ONCE, windows))
            for place in self._is_anchor.take(hashes).nonzero()[0].tolist():
                for digest in self._by_anchor[int(hashes[place])]:
                    start = first + place - digest.anchor_at
                    end = start + digest.length
                    if start >= 0 and _digest(digest.key, data[start:end]) == digest.value:
                        yield start, end


def _spellings(text: str) -> set[str]:
    """How programs write the text. What was pasted may itself be an escaped spelling, copied from a page."""
    text = text.replace("\r\n", "\n")
    plain = {text, unquote(text)}
    with suppress(ValueError):
        plain.add(json.loads(f'"{text}"'))
    plain |= {unicodedata.normalize(form, text) for form in ("NFC", "NFD")} | {text.lower(), text.upper()}
    plain |= {spelling.replace("\n", "\r\n") for spelling in plain}
    spellings = set(plain)
    for spelling in plain:
        data = _encoded(spelling)
        spellings |= {encode(data, safe) for encode in (quote, quote_plus) for safe in _URL_SAFE}
        spellings |= {html.escape(spelling), html.escape(spelling, quote=False), repr(spelling)[1:-1]}
        spellings |= {html.escape(spelling).replace("&#x27;", "&#39;"), *_in_json(spelling)}
    # As the tag that an imported heading becomes. One word alone could be any word.
    if len(words := re.findall(r"\w+", text.lower())) > 1:
        spellings.add("-".join(words))
    return spellings


def _in_json(text: str) -> Iterator[str]:
    """A tool's result is often JSON inside JSON."""
    for ensure_ascii in (True, False):
        escaped = text
        for _ in range(_JSON_DEPTH):
            yield (escaped := json.dumps(escaped, ensure_ascii=ensure_ascii)[1:-1])
            # As PHP writes it.
            yield escaped.replace("/", r"\/")
            for marks in _ESCAPED_IN_JSON:
                yield escaped.translate({ord(mark): rf"\u{ord(mark):04x}" for mark in marks})


def _rarity(window: bytes) -> tuple[int, bool]:
    return len(set(window)), not window.isalpha()


def _hashes(data: bytes, start: int, end: int) -> np.ndarray:
    """Of the eight bytes that begin at each place from `start` to before `end`."""
    hashes: np.ndarray = np.ndarray(end - start, "<u8", data, start, (1,)) * _MULTIPLIER
    hashes >>= _SHIFT
    return hashes.view(np.int64)


def _digest(key: str, data: bytes) -> str:
    return hashlib.blake2b(data, key=key.encode(), digest_size=16).hexdigest()


def _folded(data: bytes) -> bytes:
    return data.translate(_LOWER, _SPACES)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
