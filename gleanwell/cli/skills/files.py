"""Skills on the server, and their files in a checkout."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from core.errors import Conflict, Invalid, NotFound
from core.files import file_errors
from gleanwell.checkout.git import checkout_root
from gleanwell.cli.client import Client
from knowledge.mirror.skills import files_in
from memory import skill_files
from memory.imports.sources import read_text
from memory.skill_files import SkillFile


def fetch(client: Client, skill: str) -> Any:
    """By id or name."""
    named = [found for found in client.list_all("skills") if skill in (found["id"], found["name"])]
    if len(named) != 1:
        raise NotFound(
            f"{'Several skills are' if named else 'No skill is'} called {skill}. See `gleanwell skills list`."
        )
    whole = client.get(f"skills/{named[0]['id']}")
    return whole.pop("item") | whole


def read(path: Path) -> SkillFile:
    with file_errors("read", path):
        return skill_files.read(read_text(path))


def installed() -> Iterator[tuple[Path, SkillFile]]:
    for path in files_in(checkout_root()):
        with suppress(Invalid):
            if (file := read(path)).item_id:
                yield path, file


def check_place(path: Path, skill: Any) -> None:
    """Only a file that holds nothing of the person's own may be replaced."""
    if not os.path.lexists(path):
        return
    try:
        present = read(path)
    except Invalid as problem:
        raise Conflict(
            f"{path} is in the way. {problem.detail} Pass --force to replace it.", code="skill_exists"
        ) from None
    contents = present.content, present.content_for(skill)
    says_the_same = present.title == skill["title"] and skill["content"] in contents
    if not says_the_same and present.item_id != skill["id"]:
        reason = "is not this skill's"
    elif not says_the_same and present.is_edited:
        reason = "was edited here. `gleanwell skills propose` sends the edit"
    else:
        return
    raise Conflict(f"{path} {reason}. Pass --force to replace it.", code="skill_exists")
