"""`gleanwell datasets`: approved items as questions and answers, for fine-tuning."""

import json
import time
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import typer

from core.errors import Invalid, Unavailable
from core.files import file_errors, write_atomically
from core.marks import DELIVERED
from gleanwell.cli.client import Client, ProjectOption, connect
from gleanwell.cli.output import at_terminal, count, say, warn

app = typer.Typer(help="Export approved items as chat-format JSONL.", no_args_is_help=True)

DatasetId = Annotated[UUID, typer.Argument(metavar="DATASET_ID", help="From `gleanwell datasets list`.")]
POLL_SECONDS = 0.5


@app.command()
def create(
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="Wait, then write train.jsonl and test.jsonl here.")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only items with this tag. Can be repeated.")] = None,
    type: Annotated[str, typer.Option(help="Only items of this type.")] = "",
    questions: Annotated[int, typer.Option(help="For each item.")] = 3,
    test_percent: Annotated[int, typer.Option(help="The share of items kept for testing.")] = 20,
    model: Annotated[str, typer.Option(help="A configured model. By default, the default.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the estimate.")] = False,
    project: ProjectOption = None,
) -> None:
    """Have a model write questions that the approved items answer."""
    client = connect(project)
    body = {
        "tag": tag or [],
        "type": type,
        "questions_per_item": questions,
        "test_percent": test_percent,
        "model": model,
    }
    plan = client.post("datasets/estimate", body)
    say(
        f"{count(plan['total'], 'item')}, {plan['to_ask']:,} without questions yet: "
        f"about {count(plan['tokens'], 'token')} of {plan['model']}."
    )
    if dry_run or (plan["tokens"] and at_terminal() and not typer.confirm("Start?")):
        return
    dataset_id = client.post("datasets", body)["id"]
    say(f"Started. `gleanwell datasets export {dataset_id} --out FOLDER` writes its files.")
    if out:
        _export(client, dataset_id, out)


@app.command()
def export(
    dataset_id: DatasetId,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for train.jsonl and test.jsonl.")],
    project: ProjectOption = None,
) -> None:
    """Wait for a dataset, and write its two files."""
    _export(connect(project), dataset_id, out)


@app.command("list")
def list_datasets(project: ProjectOption = None) -> None:
    """Show the datasets, newest first."""
    say("\n".join(map(_summary, connect(project).list_all("datasets"))) or "There are no datasets.")


@app.command()
def cancel(dataset_id: DatasetId, project: ProjectOption = None) -> None:
    """Stop writing questions. Those written so far can be exported."""
    say(_summary(connect(project).post(f"datasets/{dataset_id}/cancel", {})))


def _summary(dataset: Any) -> str:
    progress = f"{dataset['processed']:,} of {count(dataset['total'], 'item')}, {dataset['failed']:,} failed"
    spent = count(dataset["tokens"], "token")
    return f"{dataset['id']}  {dataset['status']}: {progress}, {spent}. {dataset['reason']}".rstrip()


def _export(client: Client, dataset_id: object, out: Path) -> None:
    reason = ""
    while (dataset := client.get(f"datasets/{dataset_id}"))["status"] == "running":
        if dataset["reason"] not in ("", reason):
            warn(reason := dataset["reason"])
        time.sleep(POLL_SECONDS)
    if dataset["status"] == "failed":
        raise Unavailable(
            f"The dataset failed. {dataset['reason']} A new one reuses the questions written so far."
        )
    say(_summary(dataset))
    lines = client.request("GET", f"datasets/{dataset_id}/export").content.splitlines(keepends=True)
    files = {out.expanduser() / f"{split}.jsonl": list[bytes]() for split in ("train", "test")}
    for line in lines:
        files[out.expanduser() / f"{json.loads(line)['split']}.jsonl"].append(line)
    with file_errors("write in", out):
        for path in files:
            if path.exists() and any(
                DELIVERED.encode() not in line for line in path.read_bytes().splitlines() if line.strip()
            ):
                raise Invalid(f"{path} holds lines that no export wrote. Move it, or choose another folder.")
        for path, examples in files.items():
            write_atomically(path, b"".join(examples))
            if examples:
                say(f"Wrote {count(len(examples), 'example')} to {path}.")
            else:
                warn(f"{path} is empty, as no item falls in that split. See --test-percent.")
