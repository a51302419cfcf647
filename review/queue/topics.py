import re
import unicodedata
from collections.abc import Iterable

from knowledge.wording import Wording

# Scripts that put no spaces between words start here.
_UNSPACED = "\u0e00"
_LETTER = rf"[^\W_{_UNSPACED}-\U0010ffff]"


def plain(text: str) -> str:
    """Without look-alike forms and invisible characters, which would hide a word from a pattern."""
    if text.isascii():
        return text
    return "".join(char for char in unicodedata.normalize("NFKC", text) if unicodedata.category(char) != "Cf")


def find_name(name: str, text: str) -> str:
    """The name as the text spells it, with any case, joints or plural. Empty if it is not there."""
    words = re.findall(r"[^\W_]+", plain(name))
    if not words:
        return ""
    spelled = r"[\W_]{0,3}".join(map(re.escape, words))
    # A capital starts a word too, as in AcmeClient.
    joint = r"(?-i:(?<=[a-z])(?=[A-Z]))"
    found = re.search(rf"(?:(?<!{_LETTER})|{joint}){spelled}s?(?:(?!{_LETTER})|{joint})", text, re.IGNORECASE)
    return found[0] if found else ""


def is_about(wording: Wording, topics: Iterable[str]) -> bool:
    """Extracted items seldom have tags, so their words count too."""
    text = plain(wording.text)
    return any(find_name(topic, text) for topic in topics)
