"""A skill as a SKILL.md file, and back. Imports no Django."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml
from markdown_it import MarkdownIt

from core.errors import Invalid
from knowledge import markup
from knowledge.mirror.documents import digest
from knowledge.mirror.skills import front_matter_of

LONGEST_NAME, LONGEST_DESCRIPTION = 64, 1024
_SHELLS = ("sh", "bash", "shell", "zsh", "console")
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?\n)?---[ \t]*(?:\n|\Z)", re.DOTALL)
_HEADING = re.compile(r"\A\s*#[^\S\n]+([^\n]*)\n?")
_BEGIN, _END = (
    "<!-- gleanwell:references (not part of the skill's words) -->",
    "<!-- /gleanwell:references -->",
)
_REFERENCES = re.compile(f"^{re.escape(_BEGIN)}.*?^{re.escape(_END)}", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class SkillFile:
    title: str
    description: str
    content: str
    # Empty for a file that Gleanwell did not install.
    item_id: str
    claim_id: str
    is_edited: bool
    is_pack: bool
    # In its front matter, such as `allowed-tools`. They do not travel, so an install would lose them.
    other_fields: list[str]


def name_of(title: str, item_id: str) -> str:
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    name = "-".join(re.findall(r"[a-z0-9]+", letters))[:LONGEST_NAME].rstrip("-")
    return name or f"skill-{hashlib.sha256(item_id.encode()).hexdigest()[:8]}"


def description_of(title: str, content: str) -> str:
    """Agents load a skill by this. It is the first paragraph, so that it is signed and reviewed with the rest."""
    tokens = MarkdownIt().parse(content)
    opening = next(
        (
            tokens[n + 1].content
            for n, one in enumerate(tokens)
            if one.type == "paragraph_open" and not one.level
        ),
        "",
    )
    return " ".join((opening or title).split())[:LONGEST_DESCRIPTION]


def shell_blocks(content: str) -> list[str]:
    fences = [
        one for one in MarkdownIt().parse(content) if one.type == "fence" and one.info.strip() in _SHELLS
    ]
    # In a session, the lines after the prompts are the commands and the rest is their output.
    blocks = ("\n".join(re.findall(r"(?m)^\$ (.*)", one.content)) or one.content.strip() for one in fences)
    return [block for block in blocks if block]


def write(skill: Mapping[str, Any]) -> bytes:
    """From the API's form of a skill."""
    facts = {
        "item_id": skill["id"],
        "claim_id": skill["claim_id"],
        "digest": _digest(markup.inline(skill["title"]), skill["description"], skill["content"]),
    }
    text = front_matter_of(name_of(skill["title"], skill["id"]), skill["description"], facts)
    text += f"---\n\n# {markup.inline(skill['title'])}\n\n{skill['content']}\n"
    listed = [f"- {markup.inline(one['title'])} (item {one['id']})" for one in skill["references"]]
    listed += [f"- {markup.inline(ref)}" for ref in skill["refs"]]
    if listed:
        text += "\n".join(["", _BEGIN, "## References", "", *listed, _END, ""])
    return text.encode()


def read(text: str) -> SkillFile:
    fields, body = _front_matter(text)
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    heading = _HEADING.match(body)
    title = heading[1].strip() if heading else str(fields.get("name") or "")
    content = _REFERENCES.sub("", body[heading.end() :] if heading else body).strip()
    description = " ".join(str(fields.get("description") or "").split())
    return SkillFile(
        re.sub(r"\\([\\\[\]<>`])", r"\1", title),
        description,
        content,
        str(metadata.get("gleanwell.item_id", "")),
        str(metadata.get("gleanwell.claim_id", "")),
        _digest(title, description, content) != metadata.get("gleanwell.digest"),
        "gleanwell.pack_id" in metadata,
        [name for name in fields if name not in ("name", "description", "metadata")]
        + [name for name in metadata if not name.startswith("gleanwell.")],
    )


def with_description(description: str, content: str) -> str:
    return (
        content
        if not description or description == description_of("", content)
        else f"{description}\n\n{content}"
    )


def proposal_of(file: SkillFile) -> dict[str, Any]:
    if file.is_pack:
        raise Invalid("This skill is a pack of items. Propose new wordings of those items instead.")
    return {"title": file.title, "content": with_description(file.description, file.content), "type": "skill"}


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Its fields, and the text after it."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        fields = yaml.load(found[1] or "", yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Invalid(f"The front matter is not valid YAML: {' '.join(str(error).split())}") from None
    return (fields, text[found.end() :]) if isinstance(fields, dict) else ({}, text)


def _digest(*parts: str) -> str:
    return digest("\n".join(parts).encode())[:16]
