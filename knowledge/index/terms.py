"""Splits text into the terms that keyword search compares. There is no query syntax, so none can be wrong."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

# Scripts written without spaces (Thai to Khmer, kana, Han), or with endings joined on (Hangul).
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
)
_RUN = re.compile(f"[{_UNSPACED}]+")
# \w leaves out the vowel signs of Indic scripts.
_WORD = r"[\w\u0900-\u0963\u0966-\u0dff]+"
_TOKEN = re.compile(rf"(?:(?<![\w-])--?)?{_WORD}(?:[-./:@]{{1,2}}{_WORD})*[+#]{{0,2}}")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# From loose to tight, so that `logs/eu-west-1.txt` is found by `eu-west-1.txt`, `eu-west-1` and `west`.
_JOINTS = re.compile(r"[/:@]+"), re.compile(r"\.+"), re.compile(r"[-_]+")
_IDENTIFIER = re.compile(r"^-|\w[_./:@]+\w\w|[a-z][A-Z]|\d.*[^\W\d]|[^\W\d].*\d|\d{3}")
_ACCENTS = re.compile("[\u0300-\u036f]")
_LATIN = re.compile("[a-zA-Z\u00c0-\u024f\u1e00-\u1eff]")
_LONGEST_TOKEN = 200
# Rarity sorts these out in any language once there are enough entries. The list is for small projects.
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a about an and are as at be but by can do does for from how i if in is it its me my of on or our s "
        "should so t that the their then this to was we what when where which who why will with you your",
    )
)


def terms(text: str) -> set[str]:
    return set().union(*map(_chunk_terms, text.split()))


def query_terms(query: str) -> set[str]:
    """Without single characters of longer runs: unrelated Chinese sentences share many of them."""
    alone = {run for run in _RUN.findall(unicodedata.normalize("NFKC", query)) if len(run) == 1}
    return {term for term in terms(query) if len(term) > 1 or term in alone or not _RUN.match(term)}


def identifiers(query: str) -> set[str]:
    """The terms that are meant to the letter: flags, paths, names from code, or a query's only word."""
    tokens = _tokens(unicodedata.normalize("NFKC", query))
    alone = len(tokens) == 1 and not _RUN.search(query)
    return {_term(token) for token in tokens if alone or _IDENTIFIER.search(token)}


def is_mostly_latin(text: str) -> bool:
    return text.isascii() or 2 * len(_LATIN.findall(text)) >= sum(map(str.isalpha, text))


# Most words come again and again, and refilling an index is mostly this function.
@lru_cache(maxsize=50_000)
def _chunk_terms(chunk: str) -> tuple[str, ...]:
    chunk = unicodedata.normalize("NFKC", chunk)
    pieces = _tokens(chunk)
    found = {*pieces, *(piece.lstrip("-") for piece in pieces)}
    if not chunk.isalpha() or not chunk.islower():
        for joint in (*_JOINTS, _HUMP):
            pieces = [part for piece in pieces for part in joint.split(piece) if part]
            found.update(pieces)
    result = {_term(word) for word in found if word.lower() not in _FILLER}
    for run in _RUN.findall(chunk):
        result.update(run, (run[start : start + 2] for start in range(len(run) - 1)))
    return tuple(result)


def _tokens(text: str) -> list[str]:
    return [token[:_LONGEST_TOKEN] for token in _TOKEN.findall(_RUN.sub(" ", text))]


def _term(word: str) -> str:
    word = word.casefold()
    if not word.isascii():
        word = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    # A stemmer is not safe to share between threads, and costs little to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word)) if word.isalpha() else word
