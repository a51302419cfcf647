"""Printing and asking. Text from traces and servers must not be able to control the terminal."""

import json
import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from core.errors import Invalid

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def harmless(text: str) -> str:
    # Most text needs no change, and this tells more quickly than the pattern does.
    if text.replace("\n", " ").replace("\t", " ").isprintable():
        return text
    return CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str = "") -> None:
    print(harmless(text))


def warn(text: str) -> None:
    print(harmless(text), file=sys.stderr)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def agrees(question: str) -> bool:
    """For commands that have --yes. The answer may be piped in."""
    try:
        return typer.confirm(question)
    except typer.Abort:
        raise Invalid(
            "Nobody answered, so nothing was sent. Pass --yes to send without being asked."
        ) from None


def shown_path(path: Path) -> str:
    """A path that opens from the working directory."""
    path = Path(os.path.realpath(path.parent), path.name)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
