"""Adds the hook to an agent's settings and takes it out again, leaving everything else as it was."""

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from core.errors import Invalid
from core.files import read_if_present, replace_content
from core.marks import KNOWLEDGE_FOLDER
from gleanwell.checkout.excludes import exclude, unexclude
from gleanwell.hooks import connections
from gleanwell.hooks.agents import AGENTS, Agent
from gleanwell.hooks.connections import Connection
from gleanwell.hooks.settings.json_files import parse, written_like
from traces.loose import as_records, as_text, dig

NOTIFY = "gleanwell.hooks.notify"
OFFER = "gleanwell.hooks.offer"


def install(connection: Connection) -> None:
    path = connection.settings_path
    content = read_if_present(path)
    changed = _with_hook(path, content or b"", AGENTS[connection.agent], _commands(connection))
    if earlier := connections.load(connection.folder):
        connection.original_settings = earlier.original_settings
        connection.made_folder, connection.exclusion = earlier.made_folder, earlier.exclusion
        connection.knowledge_exclusion = earlier.knowledge_exclusion
    else:
        original = content
        if content and NOTIFY.encode() in content:
            # Left by a connection whose folder is gone, or copied from another checkout.
            original = _without_hook(path, content, b"") or None
        connection.original_settings = None if original is None else original.decode("latin-1")
        connection.made_folder = not path.parent.exists()
    replace_content(path, changed)
    name = AGENTS[connection.agent].settings
    if connection.original_settings is None or name.endswith(".local.json"):
        connection.exclusion = (
            exclude(Path(connection.root), name, connection.exclusion) or connection.exclusion
        )
    # A folder that the hook pulls must not be committed by accident. One that the person pulled is theirs.
    if connection.delivers and not connection.knowledge_exclusion and not connection.knowledge_path.exists():
        connection.knowledge_exclusion = exclude(Path(connection.root), KNOWLEDGE_FOLDER)
    connections.save(connection)


def uninstall(connection: Connection) -> bool:
    """Whether there was anything to remove."""
    path, known = connection.settings_path, connection.folder.exists()
    content = read_if_present(path) or b""
    if hooked := NOTIFY.encode() in content:
        restored = _without_hook(path, content, (connection.original_settings or "").encode("latin-1"))
        if restored or connection.original_settings is not None:
            replace_content(path, restored)
        else:
            path.resolve().unlink()
    if connection.made_folder:
        # It stays if anything else was put there.
        with suppress(OSError):
            path.parent.rmdir()
    if not connection.knowledge_path.exists():
        unexclude(Path(connection.root), connection.knowledge_exclusion)
    unexclude(Path(connection.root), connection.exclusion)
    shutil.rmtree(connection.folder, ignore_errors=True)
    return hooked or known


def _commands(connection: Connection) -> dict[str, str]:
    """By event. Whatever goes wrong, even Gleanwell being uninstalled, the agent sees success and an empty answer."""
    notify, offer = (
        shlex.join([sys.executable, "-P", "-m", module, str(connection.folder)]) + " 2>/dev/null"
        for module in (NOTIFY, OFFER)
    )
    agent = AGENTS[connection.agent]
    commands = dict.fromkeys((*agent.events, agent.prompt_event), f"{notify}; echo '{{}}'")
    return commands | ({agent.prompt_event: f"{offer} || echo '{{}}'"} if connection.delivers else {})


def _with_hook(path: Path, content: bytes, agent: Agent, commands: dict[str, str]) -> bytes:
    settings = _stripped(parse(path, content), {})
    hooks = settings.setdefault("hooks", {})
    for event, command in commands.items():
        if not isinstance(hooks, dict) or not isinstance(hooks.setdefault(event, []), list):
            raise Invalid(
                f"The `hooks` in {path} are not as {agent.title} expects them. Nothing was changed."
            )
        timeout = agent.shorter_timeouts.get(event, agent.timeout)
        hooks[event].append({"hooks": [{"type": "command", "command": command, "timeout": timeout}]})
    return written_like(content, settings)


def _without_hook(path: Path, content: bytes, original: bytes) -> bytes:
    """The `original` bytes, unless the settings were changed since. Then those changes are kept."""
    before, now = parse(path, original), parse(path, content)
    after = _stripped(now, before)
    if after == before:
        return original
    return content if after == now else written_like(content, after)


def _stripped(settings: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    """Without the hook, and without the containers that were there only for it."""
    if not isinstance(events := settings.get("hooks"), dict):
        return settings
    kept = {}
    for event, groups in events.items():
        if not any(_is_ours(hook) for group in as_records(groups) for hook in as_records(group.get("hooks"))):
            kept[event] = groups
        elif (others := [rest for group in groups for rest in _rest_of(group)]) or dig(
            before, "hooks", event
        ) == []:
            kept[event] = others
    if events and not kept and "hooks" not in before:
        return {name: value for name, value in settings.items() if name != "hooks"}
    return {**settings, "hooks": kept}


def _rest_of(group: Any) -> list[Any]:
    if not any(map(_is_ours, as_records(dig(group, "hooks")))):
        return [group]
    others = [hook for hook in group["hooks"] if not _is_ours(hook)]
    return [{**group, "hooks": others}] if others else []


def _is_ours(hook: Any) -> bool:
    return any(module in as_text(dig(hook, "command")) for module in (NOTIFY, OFFER))
