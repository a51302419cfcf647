"""Tells strings that were drawn at random from names and words."""

from core.redaction.patterns import Pattern

_PIECE = Pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_PRONOUNCEABLE = Pattern(
    r"(?ai)(?![a-f]+$)(?=.*[aeiouy])(?!.*(?:[^aeiouy]{5}|[^aeiouyrlnstc]{3}|q[^ul]|[jvxz][^aeiouyptcs]))\D{4,14}"
)
_ALGORITHM = Pattern(r"(?i:(?:ed|x|curve)25519|(?:sha|aes)(?:128|256|512)|base64|x509|oauth2)")
_DIGITS_INSIDE = Pattern(r"\d[a-z]+\d+[a-z]|\d[A-Z]+\d+[A-Z]+\d|[a-z]\d+[a-z]{4,}\d")
_PATH = Pattern(r"://|(?:^|/)[a-z][a-z_-]{3,}/|\.[a-z]{2,4}$")
_JUDGED = 200


def pieces_of(value: str) -> list[str]:
    """getURLPath2 has the pieces get, URL, Path and 2."""
    return _PIECE.compiled.findall(value, 0, _JUDGED)


def is_wording(value: str) -> bool:
    """At least half of it is words, as in an identifier or a slug."""
    value = _ALGORITHM.compiled.sub(" ", value[:_JUDGED])
    if _DIGITS_INSIDE.search(value):
        return False
    pieces = pieces_of(value)
    in_words = sum(len(piece) for piece in pieces if len(piece) > 3 and _PRONOUNCEABLE.fullmatch(piece))
    return 2 * in_words >= sum(map(len, pieces))


def is_scrambled(value: str) -> bool:
    """Capitals, small letters and digits alternate more often than in any name."""
    pieces = pieces_of(value)
    return value.isascii() and len(pieces) >= 4 and sum(map(len, pieces)) < 2.7 * len(pieces)


def is_mixed(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def is_random(value: str) -> bool:
    """Long enough for a key, and neither a path nor wording."""
    if len(value) < 16 or " " in value or _PATH.search(value):
        return False
    is_dense = is_mixed(value) or is_scrambled(value) or (value.isalpha() and value.isascii())
    return is_dense and not is_wording(value)
