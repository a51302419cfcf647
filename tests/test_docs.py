"""The manual against the product: links lead somewhere, and commands and their options exist."""

import re
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt

from gleanwell.cli import reference
from gleanwell.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))


def tokens_of(path):
    for block in MarkdownIt("js-default").parse(path.read_text()):
        yield block
        yield from block.children or ()


def anchors_of(path):
    headings = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(path):
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in tokens_of(path)]
    return [target for target in targets if target and "://" not in target]


@each_page
def test_links_lead_somewhere(path):
    broken = []
    for link in links_of(path):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_every_page_can_be_reached():
    linked = {(path.parent / link.partition("#")[0]).resolve() for path in PAGES for link in links_of(path)}
    assert [path.name for path in PAGES[1:] if path not in linked] == []


def unknown_in(words):
    command = typer.main.get_command(app)
    while isinstance(command, typer.core.TyperGroup) and words and not words[0].startswith("-"):
        if words[0] not in command.commands:
            return words[:1]
        command, words = command.commands[words[0]], words[1:]
    if command.context_settings.get("ignore_unknown_options"):
        return []
    options = {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
    return [word for word in words if word.startswith("--") and word not in options]


@each_page
def test_commands_and_their_options_exist(path):
    code = [token.content for token in tokens_of(path) if token.type == "code_inline" or token.info == "sh"]
    calls = re.findall(r"(?:^|[ /])gleanwell ([^\n|;&)#\\'\"]+)", "\n".join(code), re.MULTILINE)
    assert [call for call in calls if unknown_in(call.split())] == []


def without_help(command, name):
    for word, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield from without_help(inner, f"{name} {word}")
    yield from (f"{name}: {each.name}" for each in command.params if not (each.help or each.hidden))


def test_every_option_and_argument_has_help():
    assert list(without_help(typer.main.get_command(app), "gleanwell")) == []


def test_the_command_reference_is_up_to_date():
    assert (ROOT / "docs" / "cli.md").read_text() == reference.page(), "Run `make docs`"
