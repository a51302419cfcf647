import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from core.errors import Problem
from gleanwell.cli.client import Client, ProjectOption, connect
from gleanwell.cli.output import JsonOption, at_terminal, count, say, say_json, warn

app = typer.Typer(help="Send agents' conversations to Gleanwell.", no_args_is_help=True)


@app.command("import")
def import_(
    paths: Annotated[
        list[Path], typer.Argument(help="Files or folders. Files may be compressed.", readable=False)
    ],
    project: ProjectOption = None,
    as_json: JsonOption = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would be sent, and send nothing.")
    ] = False,
) -> None:
    """Import transcripts of any known format. Secrets are redacted first; nothing is added twice."""
    if dry_run:
        is_complete = preview(paths, as_json=as_json)
    else:
        is_complete = upload(connect(project, sending=True), paths, as_json=as_json)
    if not is_complete:
        raise typer.Exit(1)


def upload(client: Client, paths: list[Path], *, as_json: bool = False) -> bool:
    """Whether every file was read and stored."""
    from gleanwell.cli.traces.importer import import_all

    destination = client.destination()
    if not as_json:
        say(f"Importing into {destination}.")
    report = import_all(client, paths if as_json or not sys.stderr.isatty() else _with_progress(paths))
    if as_json:
        say_json({"destination": destination, **report.as_json()})
        return not report.failed
    report.show_problems()
    added = sum(report.added.values())
    failed = f" {count(len(report.failed), 'file')} failed." if report.failed else ""
    say(f"Imported {count(len(report.added), 'conversation')}, with {count(added, 'new message')}.{failed}")
    if report.corrected:
        say(f"Corrected {count(report.corrected, 'message')} that an earlier import had read differently.")
    if added or report.corrected:
        _offer_backfills(client)
    return not report.failed


def preview(paths: list[Path], *, as_json: bool) -> bool:
    from core.redaction import REDACTED
    from gleanwell.cli.traces.importer import Report, read_all
    from gleanwell.cli.traces.uploads import as_sent

    report = Report()
    found = ((path, conversation) for path, batch in read_all(paths, report) for conversation in batch)
    if as_json:
        would_send = [as_sent(conversation) for _, conversation in found]
        say_json({**report.as_json(), "would_send": would_send})
        return not report.failed
    names, messages, redactions = set(), 0, 0
    for path, conversation in found:
        names.add(conversation.external_id)
        say(
            f"=== {path}: {conversation.source} conversation {conversation.external_id}: {conversation.title}"
        )
        for message in conversation.messages:
            # Indented, so that no text can pass for a heading.
            say(f"--- {message.speaker} ({message.kind})\n    " + message.text.replace("\n", "\n    "))
            messages += 1
            redactions += message.text.count(REDACTED)
    report.show_problems()
    say(
        f"Would send {count(len(names), 'conversation')} with {count(messages, 'message')}"
        f" and {count(redactions, 'redaction')}. Nothing was sent."
    )
    return not report.failed


def _with_progress(paths: Iterable[Path]) -> Iterator[Path]:
    from rich.console import Console

    with Console(stderr=True).status("Importing"):
        yield from paths


def _offer_backfills(client: Client) -> None:
    """Automatic extraction leaves old messages alone, so that an import never spends tokens unasked."""
    try:
        for goal in list(client.list_all("goals")):
            if goal["status"] != "active":
                continue
            estimate = client.post(f"goals/{goal['id']}/estimates", {})
            if not estimate["unread"]:
                continue
            work, cost = count(estimate["unread"], "conversation"), count(estimate["tokens"], "token")
            say(f'A backfill for the goal "{goal["name"]}" would read {work}, about {cost}.')
            if estimate["cap_problem"]:
                warn(estimate["cap_problem"])
            if at_terminal() and typer.confirm("Start it now?"):
                client.post(f"goals/{goal['id']}/backfills", {"version": estimate["version"]})
                say(f"Started. Follow it at {goal['url']}")
            else:
                say(f"To start it, open {goal['url']}/backfill")
    except Problem as problem:
        # Most roles may send traces without managing goals.
        if problem.status != 403:
            warn(f"The import is stored, but no backfill could be offered: {problem.detail}")
