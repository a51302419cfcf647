"""`python -m gleanwell.cli.reference` prints docs/cli.md: the `--help` of every command."""

from collections.abc import Iterator
from typing import Any

import typer

from gleanwell.cli.app import app

INTRODUCTION = """# Commands

<!-- `make docs` writes this page from each command's `--help`. -->

`gleanwell manage help` lists Django's commands, and [`backfill`](goals.md#backfills).
"""


def page() -> str:
    return "\n".join([INTRODUCTION, *_sections(typer.main.get_command(app), "gleanwell")])


def _sections(command: Any, name: str) -> Iterator[str]:
    if isinstance(command, typer.core.TyperGroup):
        for word, inner in command.commands.items():
            yield from _sections(inner, f"{name} {word}")
    elif not command.hidden:
        context = typer.Context(command, info_name=name, terminal_width=110, help_option_names=[])
        yield f"## {name}\n\n```\n{command.get_help(context)}\n```\n"


if __name__ == "__main__":
    print(page(), end="")
