"""What a brief may hold, whichever door it came through. Imports no Django."""

import unicodedata
from typing import Annotated, Any, Literal, Self
from uuid import UUID

import re2
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from core.errors import Invalid
from core.redaction import redact
from core.text import storable

LONGEST_NAME = 200
LONGEST_PROMPT = 20_000
LONGEST_LINE = 4000
MOST_LINES = 20
MOST_BRIEFS = 200
Kind = Literal["contains", "lacks", "matches", "does_not_match"]


def tidy(text: str) -> str:
    """The same words get the same CID, whichever system's line ends and accents they came with."""
    text = unicodedata.normalize("NFC", storable(text))
    return redact(text.replace("\r\n", "\n").replace("\r", "\n")).strip()


def pattern_of(text: str) -> Any:
    """RE2 takes linear time, whatever the pattern."""
    options = re2.Options()
    options.case_sensitive = options.log_errors = False
    return re2.compile(text, options)


def _words(text: str) -> str:
    if not (text := tidy(text)):
        raise ValueError("is empty")
    return text


def _one_key_check(given: Any) -> Any:
    """{"contains": "pnpm"} is short for {"kind": "contains", "text": "pnpm"}."""
    if (
        isinstance(given, dict)
        and len(kinds := given.keys() - {"weight"}) == 1
        and not kinds & {"kind", "text"}
    ):
        [kind] = kinds
        return {"kind": kind, "text": given[kind], "weight": given.get("weight", 1)}
    return given


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Criterion(_Part):
    text: Annotated[str, Field(max_length=LONGEST_LINE), AfterValidator(_words)]
    weight: Annotated[int, Field(ge=1, le=100)] = 1


class Check(Criterion):
    kind: Kind

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        try:
            if "match" in self.kind:
                pattern_of(self.text)
        except re2.error as error:
            raise ValueError(f"is not an RE2 pattern: {error.args[0].decode(errors='replace')}") from None
        return self


class Outline(_Part):
    name: Annotated[str, Field(max_length=LONGEST_NAME)] = ""
    prompt: Annotated[str, Field(max_length=LONGEST_PROMPT), AfterValidator(_words)]
    checks: Annotated[
        list[Annotated[Check, BeforeValidator(_one_key_check)]], Field(max_length=MOST_LINES)
    ] = []
    rubric: Annotated[
        list[
            Annotated[Criterion, BeforeValidator(lambda one: {"text": one} if isinstance(one, str) else one)]
        ],
        Field(max_length=MOST_LINES),
    ] = []
    item_id: UUID | None = None

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if not (self.checks or self.rubric):
            raise ValueError("needs a check or a line of rubric to be scored by")
        self.name = " ".join(tidy(self.name).split())[:LONGEST_NAME]
        return self

    @property
    def content(self) -> dict[str, Any]:
        """What its CID covers."""
        return self.model_dump(include={"prompt", "checks", "rubric"})


def outline_of(given: Any, called: str = "The brief") -> Outline:
    try:
        return Outline.model_validate(given)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = "".join(f", {part}" if isinstance(part, str) else f" {part + 1}" for part in first["loc"])
        cause = {
            "extra_forbidden": "is not a field that a brief has",
            "missing": "is missing",
            "model_type": "must be a mapping of names to values",
        }.get(first["type"], first["msg"].removeprefix("Value error, "))
        raise Invalid(f"{called}{storable(where)[:100]}: {cause}.", code="invalid_brief") from None


def outlines_of(given: list[Any]) -> list[Outline]:
    return [outline_of(one, f"Brief {number}") for number, one in enumerate(given, start=1)]
