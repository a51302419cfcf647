"""Putting people's text into Markdown and front matter so that it stays text."""

import json
import re


def yaml(value: str | list[str]) -> str:
    """JSON is YAML, once the characters that YAML forbids or reads as line breaks are escaped."""
    text = json.dumps(value, ensure_ascii=False)
    if not text.isprintable():
        text = "".join(
            char if char.isprintable() or char > "\uffff" else f"\\u{ord(char):04x}" for char in text
        )
    # Some readers take three hyphens for the end of the front matter wherever they stand.
    return text.replace("---", "--\\u002d")


def inline(text: str) -> str:
    """One line that opens no link, tag or terminal sequence."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " for char in text)
    return re.sub(r"[\\\[\]<>`]", r"\\\g<0>", " ".join(text.split()))
