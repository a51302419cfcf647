from pathlib import Path
from typing import Annotated, Any

import typer

from core.errors import NotFound
from gleanwell.cli.client import Client, ProjectOption, connect
from gleanwell.cli.output import JsonOption, count, say, say_json

app = typer.Typer(help="Work on Learning Goals.", no_args_is_help=True)


@app.command("list")
def list_(project: ProjectOption = None) -> None:
    """Show the project's goals, and what keeps any of them from reading."""
    for goal in connect(project).list_all("goals"):
        say(f"{goal['name']}: {goal['status']}, version {goal['version']}, model {goal['model']}")
        if goal["extractor_status"] != "ready":
            say(f"  {goal['extractor_detail']}")


@app.command("eval")
def evaluate(
    goal: Annotated[str, typer.Option(help="The goal's name.")],
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Transcripts to score besides those the labels name.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="A JSON Lines file. Default: past verdicts.")] = None,
    model: Annotated[str | None, typer.Option(help="Try this model instead of the goal's.")] = None,
    instruction: Annotated[str | None, typer.Option(help="Try this wording instead of the goal's.")] = None,
    limit: Annotated[
        int, typer.Option(min=1, help="The most conversations to take from past verdicts.")
    ] = 30,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a goal and model against labels or past verdicts. Spends tokens, and makes no items."""
    from gleanwell.cli.goals import evaluation

    client = connect(project)
    goal_id = _goal_named(client, _as_typed(goal))["id"]
    if labels:
        answers = evaluation.from_labels(client, labels, paths or [])
    else:
        answers = evaluation.from_verdicts(client, goal_id, limit)
    changes = {
        name: _as_typed(value)
        for name, value in {"model": model, "instruction": instruction}.items()
        if value
    }
    result = evaluation.evaluate(client, goal_id, answers, changes)
    (say_json if as_json else _show)(result)
    if result["failed"]:
        raise typer.Exit(1)


def _as_typed(argument: str) -> str:
    """In an ASCII locale, Python gives each byte of an accented letter as a surrogate."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def _goal_named(client: Client, name: str) -> dict[str, Any]:
    goals = [goal for goal in client.list_all("goals") if goal["status"] != "archived"]
    for goal in goals:
        if goal["name"].casefold() == name.casefold():
            return dict(goal)
    raise NotFound(f"There is no goal named {name}. `gleanwell goals list` shows them.")


def _show(result: dict[str, Any]) -> None:
    for item in result["items"]:
        say(f"{item['verdict']:9} {item['content']}")
    for quote in result["missed"]:
        say(f"{'missed':9} {quote}")
    for label in result["not_in_transcript"]:
        say(
            f"{'unscored':9} {label['quote']} (line {label['line']}: quote not in transcript {label['file']})"
        )
    for failure in result["failed"]:
        say(f"{'failed':9} {failure['conversation_id']}: {failure['reason']}")
    say(
        f"\n{count(result['conversations'], 'conversation')}, {count(len(result['items']), 'item')},"
        f" {count(result['tokens'], 'token')}"
    )
    say(f"Found {result['found']} of {count(result['found'] + len(result['missed']), 'lesson')}.")
    if result["precision"] is not None:
        say(f"Precision {result['precision']:.0%}, and {result['precision_first_20']:.0%} in the first 20.")
