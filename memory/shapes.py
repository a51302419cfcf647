"""What agents send, and what becomes of each entry of a batch. Imports no Django."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from core.errors import Invalid, Problem
from core.text import storable

MOST_ENTRIES = 200
DEFAULT_AGE_DAYS, LONGEST_AGE_DAYS = 7, 3650
LONGEST_COMMAND = 8000
LONGEST_PASSAGE = 4000
# Of a file with more rules, edits are not followed.
MOST_FILE_RULES = 1000
SKILL = "skill"
# The purpose of a run by `gleanwell skills check`. It tests a skill's steps, and must not become one of them.
CHECK = "skill check"
ERROR = "error"
IMPORT_OF = "import of "
# Stands for a file's name.
PASTED = "pasted text"

ItemType = Literal["semantic", "procedural", "episodic", "reflection", "identity", "soul", "skill"]
LinkKind = Literal["supersedes", "contradicts", "supports", "elaborates", "caused_by", "references"]
Text = Annotated[str, AfterValidator(storable)]


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Link(Shape):
    kind: LinkKind
    id: UUID


class Proposal(Shape):
    title: Text = ""
    content: Text
    type: ItemType = "semantic"
    tags: list[Text] = []
    refs: list[Text] = []
    links: list[Link] = Field(default=[], max_length=100)
    commands: list[UUID] = Field(default=[], max_length=100)


class Passage(Shape):
    file: Text = Field(min_length=1, max_length=500)
    lines: Text = Field(max_length=200)
    passage: Text = Field(max_length=LONGEST_PASSAGE)


class ImportedProposal(Proposal):
    """A rule of an instruction file, with the lines that it was made from."""

    source: Passage


class Revision(Shape):
    id: UUID
    version: Text | None = None
    title: Text | None = None
    content: Text | None = None
    tags: list[Text] | None = None
    refs: list[Text] | None = None
    links: list[Link] = Field(default=[], max_length=100)
    commands: list[UUID] = Field(default=[], max_length=100)


class Where(Shape):
    tool: Text = Field(default="", max_length=200)
    branch: Text = Field(default="", max_length=200)
    commit: str = Field(default="", pattern=r"^[0-9a-fA-F]{0,64}$")

    @classmethod
    def of_import(cls, name: str) -> "Where":
        return cls(tool=f"{IMPORT_OF}{name.rpartition('/')[2]}"[:200])


class Sighting(Shape):
    """A resource as someone has just seen it. What is left out stays as it was."""

    uri: Text
    snapshot: Text | None = None
    hash: str | None = Field(default=None, pattern=r"^[0-9a-f]{64}$")
    description: Text | None = Field(default=None, max_length=1000)
    refresh: Text | None = Field(default=None, max_length=LONGEST_COMMAND)
    max_age_days: int | None = Field(default=None, ge=1, le=LONGEST_AGE_DAYS)


class CommandRun(Shape):
    command: Text = Field(pattern=r"\S", max_length=LONGEST_COMMAND)
    outcome: Literal["success", "failure"]
    folder: Text = Field(default="", max_length=1000)
    purpose: Text = Field(default="", max_length=1000)
    duration_ms: int | None = Field(default=None, ge=0, le=10**12)
    output: Text = ""
    skill: UUID | None = None


@dataclass(frozen=True)
class Result:
    """Of one entry in a batch."""

    status: str
    id: Any = None
    detail: str = ""


S = TypeVar("S", bound=BaseModel)
T = TypeVar("T")


def parse(shape: type[S], given: Any) -> S:
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        raise Invalid(" ".join(_complaint(shape, one) for one in error.errors()[:5])) from None


def each(entries: Sequence[Any], handle: Callable[[Any], T]) -> list[T | Result]:
    """A bad entry gets its error, and costs the others nothing."""
    if len(entries) > MOST_ENTRIES:
        raise Invalid(f"A batch can have {MOST_ENTRIES} entries. Split this one of {len(entries):,}.")
    results: list[T | Result] = []
    for entry in entries:
        try:
            results.append(handle(entry))
        except Problem as problem:
            results.append(Result(ERROR, None, problem.detail))
    return results


def _complaint(shape: type[BaseModel], error: Any) -> str:
    place = storable(".".join(map(str, error["loc"])))[:100]
    fields = ", ".join(shape.model_fields)
    if error["type"] == "extra_forbidden" and len(error["loc"]) == 1:
        return f"{place}: no such field. The fields are {fields}."
    if error["type"] == "uuid_parsing":
        return f"{place}: not an id. Give the whole id from an earlier reply."
    return f"{place}: {error['msg']}." if place else f"Expected an object with {fields}."
