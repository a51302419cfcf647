"""Adds the hook to an agent's settings and takes it out again, leaving everything else as it was."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

from core.errors import Invalid
from gleanwell.hooks.agents import Agent
from traces.loose import as_records, as_text, dig

NOTIFY = "gleanwell.hooks.notify"
OFFER = "gleanwell.hooks.offer"


def with_hook(path: Path, content: bytes, agent: Agent, commands: dict[str, str]) -> bytes:
    settings = _stripped(parse(path, content), {})
    hooks = settings.setdefault("hooks", {})
    for event, command in commands.items():
        if not isinstance(hooks, dict) or not isinstance(hooks.setdefault(event, []), list):
            raise Invalid(
                f"The `hooks` in {path} are not as {agent.title} expects them. Nothing was changed."
            )
        hooks[event].append({"hooks": [{"type": "command", "command": command, "timeout": agent.timeout}]})
    return written_like(content, settings)


def without_hook(path: Path, content: bytes, original: bytes) -> bytes:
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


def parse(path: Path, content: bytes) -> dict[str, Any]:
    try:
        settings = json.loads(content.decode("utf-8-sig").strip() or "{}")
    except ValueError as error:
        raise Invalid(
            f"{path} is not plain JSON ({error}). Mend it or take its comments out. Nothing was changed."
        ) from None
    if not isinstance(settings, dict):
        raise Invalid(f"{path} should hold a JSON object. Nothing was changed.")
    return settings


def written_like(model: bytes, settings: dict[str, Any]) -> bytes:
    """With the indentation, line ends and byte order mark that the file had."""
    indent = re.search(rb"\n([ \t]+)", model)
    text = json.dumps(settings, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
    content = text.replace("\n", "\r\n" if b"\r\n" in model else "\n").encode(errors="backslashreplace")
    return codecs.BOM_UTF8 * model.startswith(codecs.BOM_UTF8) + content
