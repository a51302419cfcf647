"""The `gleanwell` command. Only the commands that run on the server's machine import Django."""

import sys


def main() -> None:
    from core.errors import Problem
    from gleanwell.cli.app import app
    from gleanwell.cli.output import warn

    try:
        app(prog_name="gleanwell")
    except Problem as problem:
        warn(f"Error: {problem.detail}")
        sys.exit(1)
