"""`gleanwell erase`."""

import sys
import time
from collections import Counter
from typing import Annotated, Any

import typer

from core.errors import Invalid
from gleanwell.cli.client import Client, ProjectOption, connect
from gleanwell.cli.output import agrees, count, say

app = typer.Typer()

POLL_SECONDS = 0.5


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def erase(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without being asked.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say where the text stands.")] = False,
    project: ProjectOption = None,
) -> None:
    """Erase a secret from a project, and keep its lessons. Asks for the text, or reads it from standard input."""
    # The usual complaint about an extra argument would print it.
    if context.args:
        raise Invalid(
            "This takes only --yes, --dry-run and --project. Type the text at the prompt, or pipe it in:"
            " an argument stays in the shell's history."
        )
    client, is_asked = connect(project), sys.stdin.isatty()
    text = typer.prompt("The text to erase (one line, not shown)", hide_input=True) if is_asked else _piped()
    erasure = _settled(client, client.post("erasures", {"text": text}))
    path = f"erasures/{erasure['id']}"
    holders = count(erasure["conversation_count"], "conversation"), count(erasure["item_count"], "item")
    say(f"It stands {count(erasure['total'], 'time')}, in {' and '.join(holders)}.")
    for place, times in Counter(erasure["places"]).most_common():
        say(f"{times:>9,}  {place}")
    if dry_run or not (yes or (is_asked and agrees("Erase it for good?"))):
        client.request("DELETE", path)
        if not (dry_run or is_asked):
            raise Invalid("Nothing was erased. Pass --yes to erase a text that is piped in.")
        say("Nothing was erased.")
        return
    _settled(client, client.post(f"{path}/confirm", {}))
    say(
        "Erased. It will be blacked out if it arrives again. Backups and people's own transcripts still hold it."
    )


def _piped() -> str:
    try:
        return sys.stdin.buffer.read().decode()
    except UnicodeDecodeError:
        raise Invalid("The text must be in UTF-8.") from None


def _settled(client: Client, erasure: dict[str, Any]) -> dict[str, Any]:
    while erasure["status"] not in ("counted", "done"):
        time.sleep(POLL_SECONDS)
        erasure = client.get(f"erasures/{erasure['id']}")
    return erasure
