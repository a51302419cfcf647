"""`gleanwell briefs`: what trials ask, and how they score the answers."""

import time
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import typer

from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import JsonOption, at_terminal, count, say, say_json, warn
from gleanwell.cli.packs import PackId
from gleanwell.cli.trials import POLL_SECONDS, DryRun, Model

app = typer.Typer(help="Write or draft the briefs that trials run.", no_args_is_help=True)

BriefId = Annotated[UUID, typer.Argument(metavar="BRIEF_ID", help="From `gleanwell briefs list`.")]


@app.command("list")
def list_briefs(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Show the project's briefs, newest first."""
    briefs = list(connect(project).list_all("briefs"))
    if as_json:
        say_json(briefs)
    else:
        say("\n".join(map(_summary, briefs)) or "There are no briefs.")


@app.command()
def add(
    file: Annotated[Path, typer.Argument(help="A list of briefs, in YAML or JSON.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print them as they were read.")] = False,
    project: ProjectOption = None,
) -> None:
    """Add a file's briefs to the project."""
    from packs.trials.files import read_briefs

    outlines = [one.model_dump(mode="json") for one in read_briefs(file.expanduser())]
    if dry_run:
        say_json(outlines)
        return
    client = connect(project)
    for outline in outlines:
        say(_summary(client.post("briefs", outline)))


@app.command()
def draft(pack_id: PackId, model: Model = "", dry_run: DryRun = False, project: ProjectOption = None) -> None:
    """Draft a brief for each of a pack's items, from the turns before its correction. Exits with 1 if any fails."""
    client = connect(project)
    entries = [one for one in client.get(f"packs/{pack_id}")["entries"] if one["problem"] in ("", "reworded")]
    titles = {one["item_id"]: one["title"] for one in entries}
    body = {"item_ids": list(titles), "model": model}
    plan = client.post("drafts/estimate", body)
    for skipped in plan["skipped"]:
        warn(f"Skipped “{skipped['title']}”. {skipped['reason']}")
    say(
        f"{count(plan['total'], 'brief')} to draft: about {count(plan['tokens'], 'token')} of {plan['model']}."
    )
    if dry_run or not plan["total"] or (at_terminal() and not typer.confirm("Start?")):
        return
    waiting, reasons, has_failed = {one["id"] for one in client.post("drafts", body)["drafts"]}, {""}, False
    while waiting:
        time.sleep(POLL_SECONDS)
        ours = [one for one in client.list_all("drafts") if one["id"] in waiting]
        waiting = {one["id"] for one in ours if one["status"] == "waiting"}
        for one in ours:
            has_failed |= one["status"] == "failed"
            if one["brief_id"]:
                say(_summary(client.get(f"briefs/{one['brief_id']}")))
            elif one["id"] not in waiting:
                warn(f"{titles[one['item_id']]}: {one['status']}. {one['reason']}")
            elif one["reason"] not in reasons:
                reasons.add(one["reason"])
                warn(one["reason"])
    raise typer.Exit(int(has_failed))


@app.command()
def cancel(project: ProjectOption = None) -> None:
    """Cancel the drafts that still wait."""
    say(f"Cancelled {count(connect(project).post('drafts/cancel', {})['cancelled'], 'draft')}.")


@app.command()
def share(brief_id: BriefId, project: ProjectOption = None) -> None:
    """Show a brief drafted from your conversation, and the answers to it, to the whole project."""
    say(_summary(connect(project).post(f"briefs/{brief_id}/share", {})))


@app.command()
def archive(brief_id: BriefId, project: ProjectOption = None) -> None:
    """Leave a brief out of new trials."""
    connect(project).request("DELETE", f"briefs/{brief_id}")
    say("Archived. Trials that used it keep it.")


def _summary(brief: Any) -> str:
    prompt = " ".join((brief["prompt"] or "").split())[:300]
    return f"{brief['id']}  {brief['name']}{' (private)' * brief['is_private']}\n    {prompt}".rstrip()
