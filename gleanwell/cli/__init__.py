"""The `gleanwell` command. Only the commands that run on the server's machine import Django."""

import io
import sys


def main() -> None:
    from core.errors import Problem
    from gleanwell.cli.app import app
    from gleanwell.cli.output import warn

    # The locale's encoding may lack a character of a transcript.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="gleanwell")
    except Problem as problem:
        warn(f"Error: {problem.detail}")
        sys.exit(1)
