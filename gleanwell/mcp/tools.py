"""The tools, for both transports. A docstring is what the agent reads, and every word costs it tokens."""

from inspect import cleandoc
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field, SkipValidation

from knowledge.layout import LARGEST_BUDGET
from memory.shapes import CommandRun, ItemType, Proposal, Revision, Shape, Sighting, Text

MOST_RESULTS = 50
Limit = Annotated[int, Field(ge=1, le=MOST_RESULTS)]
Query = Annotated[Text, Field(max_length=10_000)]
Names = Annotated[list[Annotated[Text, Field(max_length=1000)]], Field(max_length=200)]
Tags = Annotated[list[Annotated[Text, Field(max_length=200)]], Field(max_length=32)]
Budget = Annotated[int, Field(ge=150, le=LARGEST_BUDGET)]
# The entries of a batch are checked one by one, so that a bad one costs the others nothing.
Ids = list[SkipValidation[str]]
Versions = Annotated[list[Text], Field(max_length=200)]


class SearchKnowledge(Shape):
    """Search the team's knowledge before you guess or ask. `ids` reads items in full."""

    query: Query = ""
    ids: Ids = []
    tags: Tags = []
    type: ItemType | None = None
    order: Literal["relevance", "recency", "use"] = "relevance"
    approved_only: bool = False
    limit: Limit = 8


class GetBriefing(Shape):
    """Call as a task starts: what to know for it, its tags and files, within a token budget."""

    task: Query = ""
    tags: Tags = []
    files: Names = []
    budget: Budget = 1500


class Propose(Shape):
    """Record lasting facts, diary entries or skills for a person to review, one point each. refs: paths or
    URIs it depends on. commands: ids of runs that prove it."""

    items: list[SkipValidation[Proposal]]
    branch: Text = ""
    commit: str = ""


class Revise(Shape):
    """Change or link items. Approved words change only after review."""

    items: list[SkipValidation[Revision]]


class Confirm(Shape):
    """Say that items held when you checked them. versions: as you read them, in the order of ids."""

    ids: Ids
    versions: Versions = []
    basis: Text = Field(default="", max_length=2000)


class Flag(Shape):
    """Tell reviewers that items are wrong, and why."""

    ids: Ids
    versions: Versions = []
    reason: Literal["stale", "incorrect", "duplicate"]
    basis: Text = Field(default="", max_length=2000)
    duplicate_of: UUID | None = None


class ReportGap(Shape):
    """Tell reviewers what you needed and no search result answered."""

    query: Query


class Resources(Shape):
    """Save, read or list snapshots of repository paths, URLs or `command:...` output. A changed one makes its
    items suspect. refresh: a command that prints it."""

    save: list[SkipValidation[Sighting]] = []
    read: Ids = []
    query: Query = ""


class Commands(Shape):
    """Record commands you ran, or search what was run before. skill: id of the skill a run proves."""

    record: list[SkipValidation[CommandRun]] = []
    query: Query = ""
    outcome: Literal["success", "failure"] | None = None


class ListTags(Shape):
    """List tags (like testing:unit) to reuse. describe: {tag: text}. rename: {old: new}, also merges."""

    under: Query = ""
    describe: dict[Text, Text] = {}
    rename: dict[Text, Text] = {}
    prune: bool = False


class MakePack(Shape):
    """Bundle approved items, by ids or query, for reuse."""

    name: Text = Field(pattern=r"\S", max_length=100)
    description: Text = Field(default="", max_length=1024)
    ids: list[UUID] = Field(default=[], max_length=1000)
    query: Query = ""
    budget: Budget | None = None


class ReadPack(Shape):
    """Read a pack by id or name. With neither, list packs."""

    pack: Query = ""


class ListStale(Shape):
    """List what needs upkeep: stale, suspect, contested or unused items, packs, resources, and gaps to fill."""

    kind: Text = ""
    limit: Limit = 10


TOOLS: dict[str, type[Shape]] = {
    "search_knowledge": SearchKnowledge,
    "get_briefing": GetBriefing,
    "propose": Propose,
    "revise": Revise,
    "confirm": Confirm,
    "flag": Flag,
    "report_gap": ReportGap,
    "resources": Resources,
    "commands": Commands,
    "tags": ListTags,
    "make_pack": MakePack,
    "read_pack": ReadPack,
    "list_stale": ListStale,
}
READ_ONLY = {"search_knowledge", "get_briefing", "read_pack", "list_stale"}


def description_of(tool: type[Shape]) -> str:
    return " ".join(cleandoc(tool.__doc__ or "").split())


def schema_of(tool: type[Shape]) -> dict[str, Any]:
    """Names and types only. An agent learns a limit from the error, on the rare day that it meets one."""
    whole = tool.model_json_schema()

    def lean(schema: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in schema:
            return lean(whole["$defs"][schema["$ref"].rpartition("/")[2]])
        if "anyOf" in schema:
            return lean(schema["anyOf"][0])
        kept: dict[str, Any] = {name: schema[name] for name in ("type", "enum", "required") if name in schema}
        if "items" in schema:
            kept["items"] = lean(schema["items"])
        if "properties" in schema:
            kept["properties"] = {name: lean(inner) for name, inner in schema["properties"].items()}
        return kept

    return lean(whole)
