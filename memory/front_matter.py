"""A skill's front matter. It opens the item's content, so it is signed and reviewed with it. Imports no Django."""

import json
import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass, field

import yaml

from core.errors import Invalid

BLOCK = re.compile(r"\A\s*---[ \t]*\n(.*?\n)?---[ \t]*(?:\n|\Z)", re.DOTALL)
LONGEST = 16_000
_OWN = "gleanwell."
_ONE_LINE = re.compile(r"^([\w-]+): +(\S.*)$", re.MULTILINE)
_NO_WRAPPING = 10**6


@dataclass(frozen=True)
class FrontMatter:
    name: str = ""
    description: str = ""
    # By key, each as YAML with its key. They stay YAML so that `true` and `1.10` come back as they were written.
    fields: dict[str, str] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)
    # What an install noted under `metadata`, without the prefix.
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def rest(self) -> str:
        """The lines that follow an open `metadata:`."""
        return textwrap.indent("".join(self.metadata.values()), "  ") + "".join(self.fields.values())

    @property
    def block(self) -> str:
        """As it opens an item's content. The description follows it, as the first paragraph."""
        lines = (
            (f"name: {self.name}\n" if self.name else "")
            + ("metadata:\n" if self.metadata else "")
            + self.rest
        )
        return f"---\n{lines}---\n\n" if lines else ""


def parse(text: str) -> tuple[FrontMatter, str]:
    """Also gives the text that follows."""
    if not (found := BLOCK.match(text)):
        return FrontMatter(), text
    if len(found[0]) > LONGEST:
        raise Invalid(f"A skill's front matter can have {LONGEST:,} characters.")
    try:
        if not isinstance(root := _compose(found[1] or ""), yaml.MappingNode):
            return FrontMatter(), text
        nodes = _by_key(root)
        name, description = _text(nodes.pop("name", None)), _text(nodes.pop("description", None))
        metadata = _by_key(nodes.pop("metadata")) if "metadata" in nodes else {}
        facts = {
            key.removeprefix(_OWN): _text(metadata.pop(key)) for key in list(metadata) if key.startswith(_OWN)
        }
        return FrontMatter(name, description, _as_yaml(nodes), _as_yaml(metadata), facts), text[found.end() :]
    except (yaml.YAMLError, RecursionError) as error:
        raise Invalid(f"The front matter is not valid YAML: {' '.join(str(error).split())}") from None


def split(content: str) -> tuple[FrontMatter, str]:
    """For an item's content, where anything that is no valid front matter is only text."""
    with suppress(Invalid):
        return parse(content)
    return FrontMatter(), content


def _compose(source: str) -> yaml.Node | None:
    try:
        events = list(yaml.parse(source, yaml.BaseLoader))
    except yaml.YAMLError:
        source = _ONE_LINE.sub(_quoted_if_invalid, source)
        events = list(yaml.parse(source, yaml.BaseLoader))
    # A reviewer could not tell from a field what it grants.
    if any(isinstance(event, yaml.AliasEvent) for event in events):
        raise Invalid("The front matter uses a YAML alias. Write the value out in its place.")
    node: yaml.Node | None = yaml.compose(source, yaml.BaseLoader)
    return node


def _quoted_if_invalid(line: re.Match[str]) -> str:
    """People write `description: Use when: …` and `argument-hint: [file] [mode]`, and mean text."""
    with suppress(yaml.YAMLError):
        list(yaml.parse(line[0], yaml.BaseLoader))
        return line[0]
    is_open_ended = line[2].count("[") > line[2].count("]") or line[2][0] in "\"'{"
    return line[0] if is_open_ended else f"{line[1]}: {json.dumps(line[2], ensure_ascii=False)}"


def _by_key(node: yaml.Node) -> dict[str, yaml.Node]:
    if not node.value:
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise Invalid("In the front matter, `metadata` must be a map of keys to values.")
    nodes = {_text(key): value for key, value in node.value}
    if len(nodes) < len(node.value) or "" in nodes or "<<" in nodes:
        raise Invalid("Each field of the front matter needs a name of its own.")
    return nodes


def _text(node: yaml.Node | None) -> str:
    return " ".join(node.value.split()) if isinstance(node, yaml.ScalarNode) else ""


def _as_yaml(nodes: dict[str, yaml.Node]) -> dict[str, str]:
    def serialize(key: str, value: yaml.Node) -> str:
        pair = yaml.ScalarNode(yaml.BaseLoader.DEFAULT_SCALAR_TAG, key), value
        mapping = yaml.MappingNode(yaml.BaseLoader.DEFAULT_MAPPING_TAG, [pair], flow_style=False)
        text: str = yaml.serialize(mapping, Dumper=yaml.BaseDumper, allow_unicode=True, width=_NO_WRAPPING)
        # The mark that ends a document.
        return re.sub(r"(?m)^\.\.\.\n\Z", "", text)

    return {key: serialize(key, value) for key, value in nodes.items()}
