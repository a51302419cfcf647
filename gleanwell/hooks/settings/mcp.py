"""Registers `gleanwell mcp` in an agent's settings for a checkout, and takes it out again."""

import codecs
import json
import re
import sys
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from core.errors import Invalid
from core.files import read_if_present, read_state, replace_content, write_atomically
from gleanwell.checkout.excludes import exclude, unexclude
from gleanwell.checkout.git import is_tracked
from gleanwell.hooks.agents import AGENTS
from gleanwell.hooks.connections import Connection
from gleanwell.hooks.settings import json_files

NAME = "gleanwell"
_BEGIN, _END = "# gleanwell:begin", "# gleanwell:end"
_OWN_TABLE = re.compile(rf"\[mcp_servers\.{NAME}[].]".encode())


def register(connection: Connection) -> str:
    """Returns what to tell the person. Call it after the hook is installed, as they may share a file."""
    name = AGENTS[connection.agent].mcp_settings
    path = Path(connection.root, name)
    original = read_if_present(path)
    if is_shared := is_tracked(Path(connection.root), name):
        entry = {"command": NAME, "args": ["mcp"]}
    else:
        arguments = ["-P", "-m", "gleanwell.cli", "mcp", "--connection", str(connection.folder)]
        entry = {"command": sys.executable, "args": arguments}
    if not (written := (_in_toml if path.suffix == ".toml" else _in_json)(path, original or b"", entry)):
        return f"{name} already has an MCP server named {NAME}, which was left as it is."
    record = {
        "original": None if original is None else original.decode("latin-1"),
        "written": written.decode("latin-1"),
        "exclusion": exclude(Path(connection.root), name) if original is None else "",
    }
    write_atomically(_record(connection), json.dumps(record).encode(), mode=0o600)
    replace_content(path, written)
    return (
        f"The MCP server is in {name}."
        + " Git tracks that file, so it expects `gleanwell` on PATH." * is_shared
    )


def unregister(connection: Connection) -> None:
    """Restores the file byte for byte, unless it was changed since. Then those changes are kept."""
    if not _record(connection).exists():
        return
    # With a damaged record, only the entry itself can be taken out.
    record = {"written": "", "original": "", "exclusion": ""} | read_state(_record(connection))
    path = Path(connection.root, AGENTS[connection.agent].mcp_settings)
    content = read_if_present(path)
    if content == record["written"].encode("latin-1"):
        if record["original"] is None:
            path.resolve().unlink()
        else:
            replace_content(path, record["original"].encode("latin-1"))
    elif content and path.suffix == ".toml":
        replace_content(path, _out_of_toml(path, content))
    elif content and isinstance(servers := (now := json_files.parse(path, content)).get("mcpServers"), dict):
        servers.pop(NAME, None)
        if not servers and "mcpServers" not in (record["original"] or ""):
            del now["mcpServers"]
        replace_content(path, json_files.written_like(content, now))
    unexclude(Path(connection.root), record["exclusion"])
    _record(connection).unlink()


def _in_json(path: Path, content: bytes, entry: dict[str, Any]) -> bytes | None:
    now = json_files.parse(path, content)
    if not isinstance(servers := now.setdefault("mcpServers", {}), dict):
        raise Invalid(f"The `mcpServers` in {path} are not an object. Nothing was changed.")
    if NAME in servers:
        return None
    servers[NAME] = entry
    return json_files.written_like(content, now)


def _in_toml(path: Path, content: bytes, entry: dict[str, Any]) -> bytes | None:
    fields = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in entry.items()]
    lines = [*([""] if content else []), _BEGIN, f"[mcp_servers.{NAME}]", *fields, _END, ""]
    written = content + ("\r\n" if b"\r\n" in content else "\n").join(lines).encode()
    try:
        if NAME in tomllib.loads(content.decode("utf-8-sig")).get("mcp_servers", {}):
            return None
        tomllib.loads(written.decode("utf-8-sig"))
    except (ValueError, TypeError) as error:
        raise Invalid(f"A table cannot be added to {path} ({error}). Nothing was changed.") from None
    return written


def _out_of_toml(path: Path, content: bytes) -> bytes:
    """By table, and not by the markers: Codex adds its tables before a file's last comment, so between them."""
    kept, is_ours = [], False
    for line in content.splitlines(keepends=True):
        words = line.removeprefix(codecs.BOM_UTF8).strip()
        if words.startswith(b"["):
            is_ours = bool(_OWN_TABLE.match(words))
        is_setting = words and not words.startswith(b"#")
        if words not in (_BEGIN.encode(), _END.encode()) and not (is_ours and is_setting):
            kept.append(line)
    with suppress(ValueError, AttributeError):
        before, after = (tomllib.loads(text.decode("utf-8-sig")) for text in (content, b"".join(kept)))
        before.setdefault("mcp_servers", {}).pop(NAME, None)
        if before == {"mcp_servers": {}} | after:
            return b"".join(kept)
    raise Invalid(f"Take [mcp_servers.{NAME}] out of {path}, and run this again. Nothing was changed.")


def _record(connection: Connection) -> Path:
    return connection.folder / "mcp.json"
