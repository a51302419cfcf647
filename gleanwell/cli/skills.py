"""`gleanwell skills`: longer procedures, as SKILL.md files, and checks that they still work."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from core.errors import Conflict, Invalid, NotFound
from core.files import replace_content
from gleanwell.checkout.git import checkout_root
from gleanwell.cli.batches import send
from gleanwell.cli.client import Client, ProjectOption, connect
from gleanwell.cli.output import count, say, warn

if TYPE_CHECKING:
    from memory.skill_files import SkillFile

app = typer.Typer(help="Install, edit and check skills.", no_args_is_help=True)

Skill = Annotated[str, typer.Argument(help="Its id or name, from `gleanwell skills list`.")]


@app.command("list")
def list_skills(project: ProjectOption = None) -> None:
    """Show the approved skills and your own, and installed files that differ from them."""
    from memory.skill_files import name_of

    skills = {one["id"]: one for one in connect(project).list_all("skills")}
    for one in skills.values():
        say(f"{one['id']}  {name_of(one['title'], one['id'])}{' (unreviewed)' * (one['tier'] == 'local')}")
    if not skills:
        say("There are no skills. Send one with `gleanwell skills propose`.")
    for path, file in _installed():
        if file.item_id not in skills:
            say(f"Withdrawn, or of another project: {path}")
        elif file.is_edited:
            say(f"Edited here: {path}")
        elif file.claim_id != skills[file.item_id]["claim_id"]:
            say(f"Out of date: {path}")


@app.command()
def install(
    skill: Skill,
    directory: Annotated[
        Path | None, typer.Option("--dir", file_okay=False, help="By default .claude/skills in the checkout.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a file that is edited or not this skill's.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Write an approved skill as DIR/NAME/SKILL.md."""
    from knowledge.mirror.skills import SKILL_FOLDERS
    from memory import skill_files

    found = _get(connect(project), skill)
    if found["tier"] == "local":
        raise Conflict("That skill is not approved yet, so it cannot be installed.", code="item_not_approved")
    folder = directory.expanduser() if directory else checkout_root() / SKILL_FOLDERS[0]
    path = folder / skill_files.name_of(found["title"], found["id"]) / skill_files.FILE
    if os.path.lexists(path) and not force:
        present = _read(path)
        holds_nothing_new = (present.title, _content(present, found)) == (found["title"], found["content"])
        if not holds_nothing_new and (present.item_id != found["id"] or present.is_edited):
            reason = (
                "was edited here. `gleanwell skills propose` sends the edit"
                if present.item_id == found["id"]
                else "is not this skill's"
            )
            raise Conflict(f"{path} {reason}. Pass --force to replace it.", code="skill_exists")
    try:
        replace_content(path, skill_files.write(found))
    except OSError as error:
        raise Invalid(f"Could not write {path}: {error.strerror or error}.") from None
    say(f"Installed {path}")


@app.command()
def propose(
    path: Annotated[Path, typer.Argument(help="A SKILL.md, or its folder.")],
    force: Annotated[
        bool, typer.Option("--force", help="Even if the skill has changed since it was installed.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Send your edit of an installed skill to review, or a skill that Gleanwell does not have yet."""
    from memory import skill_files

    file, client = _read(path / skill_files.FILE if path.is_dir() else path), connect(project)
    if not file.item_id:
        [result] = send(
            client,
            "proposals",
            "items",
            [skill_files.proposal_of(file)],
            nominate=True,
            tool=skill_files.FILE,
        )
    elif not file.is_edited:
        say("The file has no edits.")
        return
    else:
        current = _get(client, file.item_id)
        revision = {"id": current["id"], "title": file.title, "content": _content(file, current)}
        if current["claim_id"] != file.claim_id and revision["content"] != current["content"] and not force:
            raise Conflict(
                "The skill has changed since this file was installed, and your edit would undo that. Install it into"
                " another --dir and carry the edit over, or pass --force.",
                code="wording_changed",
            )
        [result] = send(client, "revisions", "items", [revision])
    if result["status"] == "error":
        raise Invalid(result["detail"])
    is_sent = result["status"] in ("new", "revised")
    say(f"{'Sent to review' if is_sent else 'Already known'}: {result['id']}. {result['detail']}".rstrip())


@app.command()
def check(
    skill: Skill,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds for each command.")] = 1800,
    project: ProjectOption = None,
) -> None:
    """Show a skill's commands, run them here if you agree, and record the outcome as your endorsement."""
    from gleanwell.checkout import shell
    from memory.shapes import CHECK
    from memory.text import clipped

    client, root = connect(project), checkout_root()
    found = _get(client, skill)
    if client.get("me")["role"] == "reader":
        raise Invalid("A reader cannot record an outcome. Ask an admin for the contributor role.")
    if not (steps := [(step["command"], _folder(root, step["folder"])) for step in found["steps"]]):
        raise Invalid("This skill has no linked commands and no shell blocks, so there is nothing to run.")
    say(f"{found['title']}{' (unreviewed)' * (found['tier'] == 'local')}")
    for number, (command, folder) in enumerate(steps, 1):
        say(f"\n{number}. In {folder}:\n{command}")
    if any("[REDACTED]" in command or "[Gleanwell cut " in command for command, _ in steps):
        raise Invalid("Part of a command was redacted or cut, so it cannot run as it did. Nothing was run.")
    if not typer.confirm(f"\nRun {count(len(steps), 'command')} on your machine?"):
        say("Nothing was run.")
        return
    runs, failure = [], ""
    for number, (command, folder) in enumerate(steps, 1):
        done = shell.run(command, folder, timeout, with_errors=True)
        if done.status is None:
            raise Invalid(
                f"Command {number} ran for over {timeout} s, and was stopped. Nothing was recorded."
            )
        output = clipped(done.output.decode(errors="replace"))
        failure = f"Command {number} of {len(steps)} exited {done.status}." if done.status else ""
        say(f"{number}. {'Failed' if failure else 'Succeeded'}")
        outcome = {
            "outcome": "failure" if failure else "success",
            "duration_ms": done.milliseconds,
            "output": output,
        }
        runs.append(
            {
                "command": command,
                "folder": folder.relative_to(root).as_posix(),
                **outcome,
                "skill": found["id"],
                "purpose": CHECK,
            }
        )
        if failure:
            warn(output)
            break
    if _get(client, found["id"])["claim_id"] != found["claim_id"]:
        raise Conflict("The skill was reworded meanwhile. Nothing was recorded.", code="wording_changed")
    send(client, "commands", "commands", runs)
    opinion = {"verdict": "contradict", "reason": "stale"} if failure else {"verdict": "corroborate"}
    basis = f"Checked by running it. {failure or count(len(steps), 'command') + ' succeeded.'}"
    client.post(f"items/{found['id']}/endorsements", {**opinion, "basis": basis})
    say("Flagged for reviewers." if failure else "Confirmed.")
    if failure:
        raise typer.Exit(1)


def _get(client: Client, skill: str) -> Any:
    from memory.skill_files import name_of

    named = [
        one for one in client.list_all("skills") if skill in (one["id"], name_of(one["title"], one["id"]))
    ]
    if len(named) != 1:
        raise NotFound(
            f"{'Several skills are' if named else 'No skill is'} called {skill}. See `gleanwell skills list`."
        )
    whole = client.get(f"skills/{named[0]['id']}")
    return whole.pop("item") | whole


def _read(path: Path) -> "SkillFile":
    from memory import skill_files
    from memory.imports.sources import read_text

    try:
        return skill_files.read(read_text(path))
    except OSError as error:
        raise Invalid(f"Could not read {path}: {error.strerror}.") from None


def _content(file: "SkillFile", skill: Any) -> str:
    """An edited description becomes the first paragraph."""
    from memory.skill_files import with_description

    return (
        file.content
        if file.description == skill["description"]
        else with_description(file.description, file.content)
    )


def _installed() -> Iterator[tuple[Path, "SkillFile"]]:
    from knowledge.mirror.skills import SKILL_FILE, SKILL_FOLDERS

    for folder in SKILL_FOLDERS:
        for path in sorted((checkout_root() / folder).glob(f"*/{SKILL_FILE}")):
            with suppress(Invalid):
                if (file := _read(path)).item_id:
                    yield path, file


def _folder(root: Path, recorded: str) -> Path:
    """Always inside this checkout. A folder on another machine stands for the longest ending that exists here."""
    parts = Path(recorded.replace("\\", "/")).parts
    endings = (Path(os.path.realpath(root.joinpath(*parts[start:]))) for start in range(len(parts)))
    return next((one for one in endings if one.is_relative_to(root) and one.is_dir()), root)
