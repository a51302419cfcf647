"""Running a skill's commands, once the person has seen them, and recording how they ended."""

import os
from pathlib import Path
from typing import Any

import typer

from core.errors import Conflict, Invalid
from core.redaction import REDACTED
from gleanwell.checkout import shell
from gleanwell.checkout.git import checkout_root
from gleanwell.cli.client import Client
from gleanwell.cli.output import count, say, warn
from gleanwell.cli.skills.files import fetch
from memory.shapes import CHECK
from memory.text import CUT, clipped

Step = tuple[str, Path]


def check_skill(client: Client, name: str, timeout: int) -> bool:
    """False if a command failed."""
    root, skill = checkout_root(), fetch(client, name)
    if client.get("me")["role"] == "reader":
        raise Invalid("A reader cannot record an outcome. Ask an admin for the contributor role.")
    steps = [(step["command"], _folder(root, step["folder"])) for step in skill["steps"]]
    if not _agreed(skill, steps):
        say("Nothing was run.")
        return True
    runs, failure = _run(steps, root, timeout)
    if fetch(client, skill["id"])["original_claim_id"] != skill["original_claim_id"]:
        raise Conflict("The skill was reworded meanwhile. Nothing was recorded.", code="wording_changed")
    client.post_batch(
        "commands", "commands", [run | {"skill": skill["id"], "purpose": CHECK} for run in runs]
    )
    opinion = {"verdict": "contradict", "reason": "stale"} if failure else {"verdict": "corroborate"}
    basis = f"Checked by running it. {failure or count(len(steps), 'command') + ' succeeded.'}"
    client.post(f"items/{skill['id']}/endorsements", {**opinion, "basis": basis})
    say("Flagged for reviewers." if failure else "Confirmed.")
    return not failure


def _agreed(skill: Any, steps: list[Step]) -> bool:
    if not steps:
        raise Invalid("This skill has no linked commands and no shell blocks, so there is nothing to run.")
    say(f"{skill['title']}{' (unreviewed)' * (skill['tier'] == 'local')}")
    for number, (command, folder) in enumerate(steps, 1):
        say(f"\n{number}. In {folder}:\n{command}")
    if any(REDACTED in command or CUT in command for command, _ in steps):
        raise Invalid("Part of a command was redacted or cut, so it cannot run as it did. Nothing was run.")
    return typer.confirm(f"\nRun {count(len(steps), 'command')} on your machine?")


def _run(steps: list[Step], root: Path, timeout: int) -> tuple[list[dict[str, Any]], str]:
    """The runs up to the first that fails, and a sentence about that one."""
    runs = []
    for number, (command, folder) in enumerate(steps, 1):
        done = shell.run(command, folder, timeout, with_errors=True)
        if done.status is None:
            raise Invalid(
                f"Command {number} ran for over {timeout} s, and was stopped. Nothing was recorded."
            )
        output = clipped(done.output.decode(errors="replace"))
        say(f"{number}. {'Failed' if done.status else 'Succeeded'}")
        runs.append(
            {
                "command": command,
                "folder": folder.relative_to(root).as_posix(),
                "outcome": "failure" if done.status else "success",
                "duration_ms": done.milliseconds,
                "output": output,
            }
        )
        if done.status:
            warn(output)
            return runs, f"Command {number} of {len(steps)} exited {done.status}."
    return runs, ""


def _folder(root: Path, recorded: str) -> Path:
    """Always inside this checkout. A folder on another machine stands for the longest ending that exists here."""
    parts = Path(recorded.replace("\\", "/")).parts
    endings = (Path(os.path.realpath(root.joinpath(*parts[start:]))) for start in range(len(parts)))
    return next((one for one in endings if one.is_relative_to(root) and one.is_dir()), root)
