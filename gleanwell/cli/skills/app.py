from pathlib import Path
from typing import Annotated

import typer

from core.errors import Conflict, Invalid
from core.files import file_errors, write_atomically
from gleanwell.checkout.git import checkout_root
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import say

app = typer.Typer(help="Install, edit and check skills.", no_args_is_help=True)

Skill = Annotated[str, typer.Argument(help="Its id or name, from `gleanwell skills list`.")]


@app.command("list")
def list_skills(project: ProjectOption = None) -> None:
    """Show the approved skills and your own, and installed files that differ from them."""
    from gleanwell.cli.skills import files

    skills = {one["id"]: one for one in connect(project).list_all("skills")}
    for one in skills.values():
        say(f"{one['id']}  {one['name']}{' (unreviewed)' * (one['tier'] == 'local')}")
    if not skills:
        say("There are no skills. Send one with `gleanwell skills propose`.")
    for path, file in files.installed():
        if file.item_id not in skills:
            say(f"Withdrawn, or of another project: {path}")
        elif file.is_edited:
            say(f"Edited here: {path}")
        elif file.is_behind(skills[file.item_id]):
            say(f"Out of date: {path}")


@app.command()
def install(
    skill: Skill,
    directory: Annotated[
        Path | None,
        typer.Option("--dir", file_okay=False, help="By default both .claude/skills and .agents/skills."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a file that is edited or not this skill's.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Write an approved skill as DIR/NAME/SKILL.md."""
    from gleanwell.cli.skills import files
    from knowledge.mirror.skills import paths_for
    from memory import skill_files

    found = files.fetch(connect(project), skill)
    if found["tier"] == "local":
        raise Conflict("That skill is not approved yet, so it cannot be installed.", code="item_not_approved")
    paths = paths_for(found["name"], checkout_root(), directory)
    for path in () if force else paths:
        files.check_place(path, found)
    for path in paths:
        with file_errors("write", path):
            write_atomically(path, skill_files.write(found))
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
    from gleanwell.cli.skills import files
    from knowledge.mirror.skills import SKILL_FILE
    from memory import skill_files

    file = files.read(path / SKILL_FILE if path.is_dir() else path)
    client = connect(project, sending=True)
    if not file.item_id:
        [result] = client.post_batch(
            "proposals",
            "items",
            [skill_files.proposal_of(file)],
            nominate=True,
            tool=SKILL_FILE,
        )
    elif not file.is_edited:
        say("The file has no edits.")
        return
    else:
        revision = skill_files.revision_of(file, files.fetch(client, file.item_id), force=force)
        [result] = client.post_batch("revisions", "items", [revision])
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
    from gleanwell.cli.skills.checking import check_skill

    if not check_skill(connect(project, sending=True), skill, timeout):
        raise typer.Exit(1)
