"""For each agent: where its hooks are set, which events mean new messages, and where its transcripts lie."""

import glob
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from core.errors import Problem
from traces.loose import Record, as_text, dig
from traces.records import Records
from traces.unpacking import unpacked

LINES_TO_FIND_FOLDER = 200


@dataclass(frozen=True)
class Agent:
    title: str
    settings: str
    mcp_settings: str
    # The hook uploads at these, and at each prompt.
    events: tuple[str, ...]
    prompt_event: str
    # In the agent's own unit.
    timeout: int
    past_transcripts: Callable[[Path], Iterator[Path]]
    advice: str
    # The files at the top of a checkout that it loads by itself, where its transcripts do not show them.
    instructions: tuple[str, ...] = ()
    # For events that allow less than `timeout`. Codex warns of a longer one at every start.
    shorter_timeouts: dict[str, int] = field(default_factory=dict)


def transcripts_in(event: Record) -> list[Path]:
    """The files that a hook's input points to."""
    paths = [
        Path(path).expanduser()
        for name in ("transcript_path", "agent_transcript_path")
        if (path := as_text(event.get(name)))
    ]
    session = as_text(event.get("session_id"))
    if session and all(path.name.startswith("rollout-") for path in paths):
        # Codex may leave the path out, move or compress the file, or keep a thread in several files.
        name = f"rollout-*-{glob.escape(session)}[._]*"
        return list(dict.fromkeys([*_rollouts(name), *paths]))
    return paths


def _claude_code(root: Path) -> Iterator[Path]:
    projects = _home("CLAUDE_CONFIG_DIR", ".claude") / "projects"
    # Different folders can have the same name here, so each file is asked where it was written.
    name = re.sub(r"[^A-Za-z0-9]", "-", str(root))[:200]
    return (path for path in projects.glob(f"{name}*/**/*.jsonl") if _written_in(root, path))


def _codex(root: Path) -> Iterator[Path]:
    return (path for path in _rollouts("rollout-*") if _written_in(root, path))


def _rollouts(name: str) -> list[Path]:
    """Current and archived ones, the oldest first."""
    found = _codex_home().glob(f"*sessions/**/{name}")
    return sorted(
        (path for path in found if path.name.endswith((".jsonl", ".jsonl.zst"))), key=os.path.basename
    )


def _gemini(root: Path) -> Iterator[Path]:
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    digest = hashlib.sha256(os.fsencode(root)).hexdigest()
    for project in home.glob(".gemini/tmp/*"):
        marker = project / ".project_root"
        if project.name == digest or (
            marker.is_file() and _belongs(root, os.fsdecode(marker.read_bytes()).strip())
        ):
            yield from project.glob("chats/**/*.json*")


def _written_in(root: Path, transcript: Path) -> bool:
    # One that cannot be read may be any repository's, and must not hide the others.
    with suppress(OSError, ValueError, Problem), transcript.open("rb") as stream:
        for record in islice(Records(next(unpacked(stream))), LINES_TO_FIND_FOLDER):
            if folder := as_text(record.get("cwd") or dig(record, "payload", "cwd")):
                return _belongs(root, folder)
    return False


def _belongs(root: Path, folder: str) -> bool:
    """Inside the checkout, and not in another repository that lies within it."""
    path = Path(folder).resolve()
    between = [parent for parent in (path, *path.parents) if parent != root and parent.is_relative_to(root)]
    return path.is_relative_to(root) and not any((parent / ".git").is_dir() for parent in between)


def _codex_home() -> Path:
    return _home("CODEX_HOME", ".codex")


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


# SessionStart brings nothing new, but retries what an earlier session could not send.
AGENTS = {
    "claude-code": Agent(
        "Claude Code",
        ".claude/settings.local.json",
        ".mcp.json",
        ("SessionStart", "Stop", "SubagentStop", "SessionEnd"),
        "UserPromptSubmit",
        10,
        _claude_code,
        "It takes effect in the next session, if you trust this folder in Claude Code.",
        ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
    ),
    "codex": Agent(
        "Codex",
        ".codex/hooks.json",
        ".codex/config.toml",
        ("SessionStart", "Stop", "Interrupt", "SubagentStop", "SessionEnd"),
        "UserPromptSubmit",
        10,
        _codex,
        "When Codex next starts, trust the folder and the hooks. Older versions need "
        "`features.codex_hooks = true` in config.toml.",
        shorter_timeouts={"Interrupt": 3, "SessionEnd": 3},
    ),
    "gemini": Agent(
        "Gemini CLI",
        ".gemini/settings.json",
        ".gemini/settings.json",
        ("SessionStart", "AfterAgent", "SessionEnd"),
        "BeforeAgent",
        10_000,
        _gemini,
        "It takes effect in the next session, if Gemini CLI trusts this folder.",
        ("GEMINI.md",),
    ),
}
