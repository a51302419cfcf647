"""A skill as a SKILL.md file, and back. Imports no Django."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from markdown_it import MarkdownIt

from core.errors import Conflict, Invalid
from knowledge import markup
from knowledge.mirror.documents import digest
from knowledge.mirror.skills import front_matter_of
from memory.front_matter import FrontMatter, parse, split

LONGEST_NAME, LONGEST_DESCRIPTION = 64, 1024
_SHELLS = ("sh", "bash", "shell", "zsh", "console")
_HEADING = re.compile(r"\A\s*#[^\S\n]+([^\n]*)\n?")
_BEGIN, _END = (
    "<!-- gleanwell:references (not part of the skill's words) -->",
    "<!-- /gleanwell:references -->",
)
_REFERENCES = re.compile(f"^{re.escape(_BEGIN)}.*?^{re.escape(_END)}", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class SkillFile:
    title: str
    front: FrontMatter
    body: str

    @property
    def item_id(self) -> str:
        """Empty for a file that Gleanwell did not install."""
        return self.front.facts.get("item_id", "")

    @property
    def is_edited(self) -> bool:
        return _digest(self.title, self.front, self.body, self.item_id) != self.front.facts.get("digest")

    def is_behind(self, skill: Mapping[str, Any]) -> bool:
        """Whether the skill was reworded since the file was installed. `skill` is in the API's form."""
        installed = {self.front.facts.get("claim_id"), self.front.facts.get("original_claim_id")}
        return installed.isdisjoint({skill["claim_id"], skill["original_claim_id"]})

    @property
    def content(self) -> str:
        """As an item holds it."""
        front = replace(self.front, name=_slug(self.front.name))
        return front.block + with_description(front.description, self.body)

    def content_for(self, skill: Mapping[str, Any]) -> str:
        """Likewise, but without what installing `skill` adds to its content."""
        held, body = split(skill["content"])
        is_described_alike = self.front.description == description_of(skill["title"], skill["content"])
        is_named_alike = self.front.name == name_of(skill["title"], skill["id"], skill["content"])
        if (
            is_described_alike
            and is_named_alike
            and (self.front.rest, self.body) == (held.rest, body.strip())
        ):
            return str(skill["content"])
        front = replace(
            self.front,
            name="" if is_named_alike and not held.name else self.front.name,
            description="" if is_described_alike and not held.description else self.front.description,
        )
        return replace(self, front=front).content


def name_of(title: str, item_id: str, content: str = "") -> str:
    name = _slug(split(content)[0].name) or _slug(title)
    return name or f"skill-{hashlib.sha256(item_id.encode()).hexdigest()[:8]}"


def description_of(title: str, content: str) -> str:
    """Agents load a skill by this. It is the first paragraph, unless the content's front matter gives one."""
    front, body = split(content)
    tokens = MarkdownIt().parse(body)
    paragraphs = (
        tokens[n + 1].content
        for n, token in enumerate(tokens)
        if token.type == "paragraph_open" and not token.level
    )
    return " ".join((front.description or next(paragraphs, "") or title).split())[:LONGEST_DESCRIPTION]


def shell_blocks(content: str) -> list[str]:
    fences = [
        one for one in MarkdownIt().parse(content) if one.type == "fence" and one.info.strip() in _SHELLS
    ]
    # In a session, the lines after the prompts are the commands and the rest is their output.
    blocks = ("\n".join(re.findall(r"(?m)^\$ (.*)", one.content)) or one.content.strip() for one in fences)
    return [block for block in blocks if block]


def write(skill: Mapping[str, Any]) -> bytes:
    """From the API's form of a skill."""
    held, body = split(skill["content"])
    title, body = markup.inline(skill["title"]), body.strip()
    name = name_of(skill["title"], skill["id"], skill["content"])
    front = replace(held, name=name, description=description_of(skill["title"], skill["content"]))
    facts = {
        "item_id": skill["id"],
        "claim_id": skill["claim_id"],
        "original_claim_id": skill["original_claim_id"],
        "digest": _digest(_unescaped(title), front, body, skill["id"]),
    }
    text = f"{front_matter_of(name, front.description, facts)}{front.rest}---\n\n# {title}\n\n{body}\n"
    listed = [f"- {markup.inline(one['title'])} (item {one['id']})" for one in skill["references"]]
    listed += [f"- {markup.inline(ref)}" for ref in skill["refs"]]
    if listed:
        text += "\n".join(["", _BEGIN, "## References", "", *listed, _END, ""])
    return text.encode()


def read(text: str) -> SkillFile:
    front, body = parse(text)
    heading = _HEADING.match(body)
    title = _unescaped(heading[1].strip()) if heading else front.name
    return SkillFile(title, front, _REFERENCES.sub("", body[heading.end() :] if heading else body).strip())


def with_description(description: str, content: str) -> str:
    return (
        content
        if not description or description == description_of("", content)
        else f"{description}\n\n{content}"
    )


def proposal_of(file: SkillFile) -> dict[str, Any]:
    if "pack_id" in file.front.facts:
        raise Invalid("This skill is a pack of items. Propose new wordings of those items instead.")
    if not (file.body or file.front.description):
        raise Invalid("This skill has no instructions. Write them below its front matter and title.")
    return {"title": file.title, "content": file.content, "type": "skill"}


def revision_of(file: SkillFile, skill: Mapping[str, Any], *, force: bool) -> dict[str, Any]:
    """From an edited file that was installed from `skill`, which is in the API's form."""
    content = file.content_for(skill)
    if file.is_behind(skill) and content != skill["content"] and not force:
        raise Conflict(
            "The skill has changed since this file was installed, and your edit would undo that. "
            "Get a fresh copy and carry the edit over.",
            code="wording_changed",
        )
    return {"id": skill["id"], "title": file.title, "content": content}


def _slug(text: str) -> str:
    """As the Agent Skills format allows a name."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", letters))[:LONGEST_NAME].rstrip("-")


def _unescaped(heading: str) -> str:
    return re.sub(r"\\([\\\[\]<>`])", r"\1", heading)


def _digest(title: str, front: FrontMatter, body: str, item_id: str) -> str:
    own_name = "" if front.name == name_of(title, item_id) else front.name
    parts = [markup.inline(title), front.description, body, *filter(None, [own_name, front.rest])]
    return digest("\n".join(parts).encode())[:16]
