"""`gleanwell packs test` and `gleanwell trials`: whether a pack makes answers better."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import typer

from core.errors import Invalid, Problem, Unavailable
from gleanwell.cli.client import Client, ProjectOption, connect
from gleanwell.cli.output import JsonOption, at_terminal, count, say, say_json, warn
from gleanwell.cli.packs import PackId

testing = typer.Typer()
app = typer.Typer(help="Follow trials. `gleanwell packs test` starts one.", no_args_is_help=True)

TrialId = Annotated[UUID, typer.Argument(metavar="TRIAL_ID", help="From `gleanwell trials list`.")]
Model = Annotated[str, typer.Option(help="A configured model. By default, the default.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only print the estimate.")]
Timeout = Annotated[float, typer.Option(min=0, help="Seconds to wait. The trial goes on after that.")]

POLL_SECONDS = 0.5
USUAL_TIMEOUT = 3600
EXIT_STATUS = {"pass": 0, "fail": 1, "": 2}


@testing.command()
def test(
    pack_id: PackId,
    briefs: Annotated[
        Path | None,
        typer.Option(help="A YAML or JSON file. By default, the project's briefs that fit the pack."),
    ] = None,
    compare: Annotated[bool, typer.Option("--compare", help="Also try the pack that it supersedes.")] = False,
    against: Annotated[UUID | None, typer.Option(help="Also try this other pack.")] = None,
    model: Model = "",
    judge: Annotated[str, typer.Option(help="The model that applies rubrics. By default, the same.")] = "",
    outside: Annotated[bool, typer.Option("--outside", help="Outside agents answer, by the API.")] = False,
    words: Annotated[int | None, typer.Option(help="The longest answer to ask for. Default: 150.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse nothing from earlier trials.")] = False,
    dry_run: DryRun = False,
    timeout: Timeout = USUAL_TIMEOUT,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Run briefs with and without a pack. Exits with 0 for a pass, 1 for a fail, 2 for an error or no verdict."""
    from packs.trials.files import read_briefs

    with _errors_apart():
        outlines = [one.model_dump(mode="json") for one in read_briefs(briefs.expanduser())] if briefs else []
        client = connect(project)
        if compare and not (against := against or client.get(f"packs/{pack_id}")["supersedes"]):
            raise Invalid("This pack has no predecessor, or that has expired. Name one with --against.")
        body: dict[str, Any] = {
            "pack_id": str(pack_id),
            "briefs": outlines,
            "against": against and str(against),
        }
        body |= {"model": model, "judge": judge, "outside": outside, "reuse": not fresh}
        body |= {} if words is None else {"answer_words": words}
        plan = client.post("trials/estimate", body)
        (say if dry_run else warn)(
            f"{count(plan['briefs'], 'brief')}, {count(plan['tasks'], 'task')}: "
            f"about {count(plan['tokens'], 'token')} of {plan['model']}, less whatever is reused."
        )
        if dry_run:
            return
        if plan["tokens"] and at_terminal() and not typer.confirm("Start?"):
            raise typer.Exit(EXIT_STATUS[""])
        trial_id = client.post("trials", body)["id"]
        warn(f"Started the trial {trial_id}.")
        _follow(client, trial_id, timeout, as_json)


@app.command("list")
def list_trials(
    pack: Annotated[UUID | None, typer.Option(help="Only this pack's.")] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Show the trials, newest first."""
    trials = list(connect(project).list_all("trials", **({"pack": str(pack)} if pack else {})))
    if as_json:
        say_json(trials)
    else:
        say("\n".join(map(_summary, trials)) or "There are no trials. `gleanwell packs test` starts one.")


@app.command()
def show(
    trial_id: TrialId,
    timeout: Timeout = USUAL_TIMEOUT,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Wait for a trial and print its result. Exits as `packs test` does."""
    with _errors_apart():
        _follow(connect(project), trial_id, timeout, as_json)


@app.command()
def retry(
    trial_id: TrialId,
    timeout: Timeout = USUAL_TIMEOUT,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Take up the tasks that have no score, and wait. Exits as `packs test` does."""
    with _errors_apart():
        client = connect(project)
        client.post(f"trials/{trial_id}/retry", {})
        _follow(client, trial_id, timeout, as_json)


@app.command()
def cancel(trial_id: TrialId, project: ProjectOption = None) -> None:
    """Stop a trial. `retry` goes on from where it stopped."""
    say(_summary(connect(project).post(f"trials/{trial_id}/cancel", {})))


@contextmanager
def _errors_apart() -> Iterator[None]:
    """Other commands exit with 1 on an error, which here would read as a pack that failed."""
    try:
        yield
    except Problem as problem:
        warn(f"Error: {problem.detail}")
        raise typer.Exit(EXIT_STATUS[""]) from None


def _follow(client: Client, trial_id: object, timeout: float, as_json: bool) -> None:
    reason, deadline = "", time.monotonic() + timeout
    while (trial := client.get(f"trials/{trial_id}"))["status"] == "running":
        if trial["reason"] not in ("", reason):
            warn(reason := trial["reason"])
        if time.monotonic() >= deadline:
            raise Unavailable(
                f"Still running after {timeout:g} s, with {trial['progress']['scored']} tasks scored. "
                f"`gleanwell trials show {trial_id}` waits again, and `gleanwell trials cancel` stops it."
            )
        time.sleep(POLL_SECONDS)
    if faults := client.get(f"trials/{trial_id}/verification")["faults"]:
        raise Invalid(" ".join(f"The {one['hop']} {one['subject']}: {one['reason']}" for one in faults[:10]))
    if as_json:
        say_json(trial)
    else:
        _report(trial, list(client.list_all(f"trials/{trial_id}/tasks")))
    raise typer.Exit(EXIT_STATUS[trial["verdict"]])


def _report(trial: Any, tasks: list[Any]) -> None:
    sides = [side for side in ("without", "predecessor", "with") if any(one["side"] == side for one in tasks)]
    cells = {(one["position"], one["side"]): one for one in tasks}
    say("".join(f"{side:>12}" for side in sides))
    for position in sorted({one["position"] for one in tasks}):
        row = [cells[position, side] for side in sides]
        scores = (one["status"] if one["score"] is None else f"{one['score']:.0%}" for one in row)
        say(f"{''.join(f'{score:>12}' for score in scores)}  {row[0]['brief_name'] or 'A purged brief'}")
    for error, times in Counter(one["error"] for one in tasks if one["error"]).items():
        say(f"{count(times, 'error')}: {error}")
    if trial["progress"]["scored"] < len(tasks):
        say(f"`gleanwell trials retry {trial['id']}` takes up the tasks that have no score.")
    if result := trial["result"] and trial["result"]["body"]:
        for name, found in (("no pack", result["gain"]), ("the predecessor", result["against_predecessor"])):
            if found:
                say(f"Against {name}: {_comparison(found)}")
        shares = (
            f"{name} {result['faithfulness'][name] / 1000:.0%}"
            for name in ("coverage", "signatures", "grounding")
        )
        say(
            f"Faithfulness: {', '.join(shares)}.\nResult {trial['cid']}, of the rendering {trial['rendering_cid']}."
        )
    say(_summary(trial))


def _comparison(found: Any) -> str:
    extra = "" if found["extra_tokens"] is None else f", {found['extra_tokens']:+,} tokens a task"
    return (
        f"{found['difference'] / 10:+.1f} points (95% interval {found['low'] / 10:+.1f} to "
        f"{found['high'] / 10:+.1f}) over {count(found['pairs'], 'pair')}{extra}."
    )


def _summary(trial: Any) -> str:
    state = (trial["verdict"] or "no verdict").upper() if trial["status"] == "done" else trial["status"]
    spent = count(trial["tokens"], "token")
    return f"{trial['id']}  {trial['pack_name']}: {state}, {spent} spent. {trial['reason']}".rstrip()
