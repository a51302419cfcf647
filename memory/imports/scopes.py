"""When an instruction file applies, by its front matter and its place in the checkout."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from knowledge.scope import ONLY, files_line

ABOUT = "About: "

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?![\w-]+[ \t]*:).*)*)", re.MULTILINE)
# Cursor's and Windsurf's, Copilot's, Claude Code's and Cline's, and Kiro's.
_GLOB_FIELDS = ("globs", "applyto", "paths", "filematchpattern")
_MODE_FIELDS = ("alwaysapply", "trigger", "inclusion")
_GLOB = re.compile(r"(?:\{[^{}\n]*\}|[^,\n])+")
_EVERY_FILE = {"*", "**", "**/*"}
_AGENT_FOLDERS = {
    ".claude",
    ".clinerules",
    ".codex",
    ".cursor",
    ".gemini",
    ".kiro",
    ".opencode",
    ".roo",
    ".windsurf",
}
# Sub-agents, commands and prompts hold only while they are called. A page upload shows no folder, so fields count too.
_CALLED_FILE = re.compile(
    r"(?:^|/)\.\w+/(?:agents|chatmodes|commands|prompts|workflows)/|\.(?:agent|chatmode|prompt)\.md$"
)
_CALLED_FIELDS = {"tools", "allowed-tools", "argument-hint"}
# Agents read such a file only when they work in its folder.
_FOLDER_FILE = re.compile(r"(?:agents?|claude|gemini)(?:\.\w+)?\.md|\.\w+rules", re.IGNORECASE)


@dataclass(frozen=True)
class Scope:
    globs: tuple[str, ...] = ()
    description: str = ""
    is_always: bool = False
    # The name by which a person calls a rule that no agent loads by itself.
    called: str = ""
    # How many lines the front matter takes.
    length: int = 0

    @property
    def lines(self) -> list[str]:
        """What an agent must be told before a rule of this file."""
        lines = [files_line(self.globs)] if self.globs else []
        if self.called:
            lines.append(f"{ONLY}when someone asks for the rule {self.called}.")
        if self.description and not (lines or self.is_always):
            lines.append(f"{ONLY}when this is relevant: {self.description}")
        elif self.description:
            lines.append(f"{ABOUT}{self.description}")
        return lines


def scope_of(text: str, name: str, folder: str = "") -> Scope:
    """`name` is the file's path from the top of its checkout. It tells the `folder`, unless a person does.

    No YAML parser is used, as Cursor writes `globs: *.ts,*.tsx` and descriptions with bare colons.
    """
    path, (fields, length) = PurePosixPath(name), _front_matter(text)
    globs = [glob for key in _GLOB_FIELDS for glob in _globs(fields.get(key, ""))]
    modes = {_text(_uncommented(fields.get(key, ""))).lower() for key in _MODE_FIELDS}
    is_everywhere = _EVERY_FILE.intersection(globs) and not any(glob.startswith("!") for glob in globs)
    is_always = bool(modes & {"true", "always_on", "always"} or is_everywhere)
    description = _text(fields.get("description", ""))
    is_manual = "manual" in modes or ("false" in modes and not (globs or description))
    is_called = is_manual or _CALLED_FILE.search(name) or fields.keys() & _CALLED_FIELDS
    # Claude Code and Cline load a rule that names no paths, whatever it describes.
    is_chosen = modes & {"false", "model_decision"} or name.endswith((".mdc", ".instructions.md"))
    return Scope(
        _inside(folder or _folder_of(path), [] if is_always else globs),
        description,
        is_always or not is_chosen,
        path.stem if is_called else "",
        length,
    )


def _front_matter(text: str) -> tuple[dict[str, str], int]:
    """Its fields, and how many lines it takes. Prose between two horizontal rules is no front matter."""
    found = _FRONT_MATTER.match(text)
    if not found or not _FIELD.match(_uncommented(found[1]).strip()):
        return {}, 0
    fields = {key.lower(): value for key, value in _FIELD.findall(found[1])}
    is_plain = all(re.fullmatch(r"[a-z][\w-]*: .+|", line) for line in found[1].split("\n"))
    is_known = fields.keys() & {
        *_GLOB_FIELDS,
        *_MODE_FIELDS,
        *_CALLED_FIELDS,
        "description",
        "name",
        "title",
        "tags",
    }
    return (fields, found[0].count("\n") + 1) if is_plain or is_known else ({}, 0)


def _uncommented(value: str) -> str:
    return re.sub(r"(?m)(?:^|\s)#.*", "", value)


def _text(value: str) -> str:
    words = " ".join(re.sub(r"\A\s*[>|][+-]?\s", "", value).split())
    return words[1:-1] if re.fullmatch(r"""(["']).*\1""", words) else words


def _globs(value: str) -> list[str]:
    listed = re.sub(r"(?m)^\s*(?:- |[>|][+-]?$)", "", _uncommented(value)).strip()
    if listed.startswith("[") and listed.endswith("]"):
        listed = listed[1:-1]
    globs = (glob.strip("\"'` \t") for glob in _GLOB.findall(listed))
    return [glob for glob in dict.fromkeys(globs) if glob not in ("", "null", "~")]


def _folder_of(path: PurePosixPath) -> str:
    folders = path.parts[:-1]
    for depth, folder in enumerate(folders):
        if folder in _AGENT_FOLDERS or (folder == ".github" and path.name.endswith("instructions.md")):
            return "/".join(folders[:depth])
    return "/".join(folders) if _FOLDER_FILE.fullmatch(path.name) else ""


def _inside(folder: str, globs: list[str]) -> tuple[str, ...]:
    """Globs from the top of the checkout, for a file that governs one folder."""
    if not folder:
        return tuple(globs)

    def from_top(glob: str) -> str:
        if glob.startswith("!"):
            return f"!{from_top(glob[1:])}"
        if glob.startswith(f"{folder}/"):
            return glob
        return f"{folder}/{glob.removeprefix('./').lstrip('/')}" if "/" in glob else f"{folder}/**/{glob}"

    return tuple(map(from_top, globs)) or (f"{folder}/**",)
