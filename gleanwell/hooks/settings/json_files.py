"""Reading a settings file in JSON, and writing it back in its own style."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

from core.errors import Invalid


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
