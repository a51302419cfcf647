"""Mozilla cq's knowledge units, as they become items. Imports no Django."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints

from core.errors import Invalid
from core.redaction import redact
from core.text import storable_json
from memory.shapes import Proposal, Text, parse
from memory.text import title_of

LONGEST_SUMMARY, LONGEST_DETAIL, LONGEST_ACTION = 500, 8000, 2000
MOST_DOMAINS, MOST_EXTENSIONS = 16, 20
LONGEST_EXTENSIONS = 16_000
# Stands between a unit's detail and its action in the item's content.
ACTION = "Action: "
_TITLE = 200

Name = Annotated[Text, Field(max_length=64)]
ExtensionKey = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]*:\S+$")]


class Insight(BaseModel):
    summary: Text = Field(pattern=r"\S", max_length=LONGEST_SUMMARY)
    detail: Text = Field(max_length=LONGEST_DETAIL)
    action: Text = Field(max_length=LONGEST_ACTION)


class UnitContext(BaseModel):
    languages: list[Name] | None = Field(default=None, max_length=16)
    frameworks: list[Name] | None = Field(default=None, max_length=16)
    pattern: Text | None = Field(default=None, max_length=200)


class Unit(BaseModel):
    """Its id, evidence and author are not taken over."""

    domains: list[Name] = Field(min_length=1, max_length=MOST_DOMAINS)
    insight: Insight
    context: UnitContext | None = None
    extensions: dict[ExtensionKey, Any] | None = Field(default=None, max_length=MOST_EXTENSIONS)


def proposal_of(given: Any) -> tuple[Proposal, dict[str, Any]]:
    """The item, and what to keep beside it so that the unit can be given back."""
    unit = parse(Unit, given)
    insight = {
        "summary": redact(unit.insight.summary)[:LONGEST_SUMMARY],
        "detail": redact(unit.insight.detail)[:LONGEST_DETAIL],
        "action": redact(unit.insight.action)[:LONGEST_ACTION],
    }
    summary, detail, action = insight.values()
    fits = len(summary) <= _TITLE
    # Items are told apart by their content, so that holds the summary too.
    parts = [summary, detail, action.strip() and ACTION + action]
    proposal = Proposal(
        title=summary if fits else title_of(summary, _TITLE),
        content="\n\n".join(part for part in parts if part.strip()),
        tags=unit.domains,
    )
    if not any(map(str.strip, unit.domains)):
        raise Invalid("domains: a unit needs one that is not blank.")
    context = unit.context or UnitContext()
    kept = {
        "insight": insight,
        "context": {
            "languages": [redact(name)[:64] for name in context.languages or ()],
            "frameworks": [redact(name)[:64] for name in context.frameworks or ()],
            "pattern": redact(context.pattern or "")[:200],
        },
        "extensions": _redacted(unit.extensions or {}),
    }
    return proposal, kept


def _redacted(extensions: dict[str, Any]) -> Any:
    """As JSON text, where a secret is also known by the name of its field."""
    try:
        text = storable_json(json.dumps(extensions, ensure_ascii=False, allow_nan=False))
        if len(text) > LONGEST_EXTENSIONS:
            raise Invalid(f"extensions: they can have {LONGEST_EXTENSIONS:,} characters as JSON.")
        return json.loads(redact(text))
    except (ValueError, RecursionError):
        raise Invalid("extensions: they must be plain JSON, without secrets.") from None
