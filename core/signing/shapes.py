"""What each kind of signed record may hold. Anything else is refused, as no reader would know what it meant."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic_core import PydanticCustomError

KNOWLEDGE = "fg-agent-knowledge/v1"
# For what that format has no record for.
GLEANWELL = "gleanwell/v1"
LONGEST_TEXT_BYTES = 65_536
CLOCK_SKEW_SECONDS = 300
LONGEST_LIST = 1000


def _fits(text: str) -> str:
    if len(text.encode()) > LONGEST_TEXT_BYTES:
        raise ValueError(f"is longer than {LONGEST_TEXT_BYTES:,} bytes")
    if "\0" in text:
        raise ValueError("holds a NUL character")
    return text


def _has_passed(text: str) -> str:
    if (datetime.fromisoformat(text) - datetime.now(UTC)).total_seconds() > CLOCK_SKEW_SECONDS:
        raise PydanticCustomError("future_timestamp", "is in the future. Check the signer's clock")
    return text


def _in_order(topics: list[str]) -> list[str]:
    if topics != sorted({topic.lower() for topic in topics}):
        raise ValueError("must be in lower case, sorted and without repeats")
    return topics


Text = Annotated[str, AfterValidator(_fits)]
Words = Annotated[str, Field(min_length=1), AfterValidator(_fits)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Id = Annotated[str, Field(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")]
Episodes = Annotated[list[Id], Field(max_length=LONGEST_LIST)]
Address = Annotated[str, Field(pattern=r"^amp:key:[1-9A-HJ-NP-Za-km-z]{32,44}$")]
Cid = Annotated[str, Field(pattern=r"^b[a-z2-7]{58}$")]
Thousandths = Annotated[int, Field(ge=-1000, le=1000)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
# For a record that others depend on, and whose time decides nothing: a fast clock must not void them all.
AnyTime = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")]
Time = Annotated[AnyTime, AfterValidator(_has_passed)]


class Shape(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)


class KnowledgeRecord(Shape):
    spec: Literal["fg-agent-knowledge/v1"]
    author: Address


class OwnRecord(Shape):
    spec: Literal["gleanwell/v1"]
    author: Address


class Scope(Shape):
    space: Words
    segment: Words | None


class Ref(Shape):
    uri: Words
    kind: Text | None


class Claim(KnowledgeRecord):
    scope: Scope
    kind: Literal["semantic", "procedural", "relational"]
    statement: Words
    topics: Annotated[list[Words], AfterValidator(_in_order)]
    refs: Annotated[list[Ref], Field(max_length=LONGEST_LIST)]
    episodes: Episodes
    asserted_at: Time
    supersedes: Digest | None


class Endorsement(KnowledgeRecord):
    claim_id: Digest
    verdict: Literal["corroborate", "contradict"]
    basis: Text
    episodes: Episodes
    issued_at: Time


class Verdict(KnowledgeRecord):
    promotion_id: Words
    verdict: Literal["approve", "reject"]
    basis: Text
    issued_at: Time


class Retirement(KnowledgeRecord):
    claim_id: Digest
    reason: Words
    issued_at: Time


class Succession(OwnRecord):
    """A key names the one that replaces it."""

    successor: Address
    issued_at: AnyTime


class Retraction(OwnRecord):
    """A reviewer takes back a verdict, named by its signature."""

    promotion_id: Words
    verdict: Words
    issued_at: Time


class Seal(OwnRecord):
    """A project says that it serves this claim as this item."""

    claim_id: Digest
    id: Words
    tier: Words
    type: Words
    url: Words


class Listing(OwnRecord):
    """A project says that it serves these claims, and no others."""

    project: Words
    claims: Digest


class Contents(OwnRecord):
    """The hash of each item in an export."""

    project: Words
    items: dict[str, Digest]
    issued_at: AnyTime


class FeedEntry(Shape):
    id: Id
    # One or the other.
    claim: dict[str, Any] | None
    retirement: dict[str, Any] | None
    purged: bool
    corroborations: Count
    contradictions: Count


class Feed(OwnRecord):
    """What changed in a commons between two values of its counter."""

    space: Words
    after: Count
    until: Count
    more: bool
    entries: list[FeedEntry]
    issued_at: AnyTime


class TrialOutput(OwnRecord):
    """Whoever answered a trial's task says what they were given and what they wrote."""

    task_id: Id
    input_cid: Cid
    output_cid: Cid
    model: Annotated[Words, Field(max_length=200)]
    # In and out together. Null if they were not counted.
    tokens: Count | None
    issued_at: Time


class TrialLine(Shape):
    task_id: Id
    side: Literal["without", "with", "predecessor"]
    brief_cid: Cid
    input_cid: Cid
    output_cid: Cid | None
    marks: list[bool]
    # Null for an error.
    score: Thousandths | None


class Comparison(Shape):
    """Mean scores over the briefs that have both, and their difference with its 95% interval."""

    pairs: Count
    before: Thousandths
    after: Thousandths
    difference: Thousandths
    low: Thousandths
    high: Thousandths
    better: Count
    worse: Count
    # For each task.
    extra_tokens: int | None


class Faithfulness(Shape):
    coverage: Thousandths
    signatures: Thousandths
    grounding: Thousandths
    composite: Thousandths


class TrialResult(OwnRecord):
    """A project says how a rendering did."""

    trial_id: Id
    pack_cid: Cid
    rendering_cid: Cid
    predecessor_cid: Cid | None
    models: list[Words]
    judges: list[Words]
    tasks: list[TrialLine]
    # Null when no brief has both scores.
    gain: Comparison | None
    against_predecessor: Comparison | None
    faithfulness: Faithfulness
    verdict: Literal["pass", "fail"] | None
    issued_at: Time


SHAPES: dict[str, type[Shape]] = {
    "claim": Claim,
    "endorsement": Endorsement,
    "verdict": Verdict,
    "retraction": Retraction,
    "retirement": Retirement,
    "succession": Succession,
    "seal": Seal,
    "listing": Listing,
    "contents": Contents,
    "feed": Feed,
    "trial_output": TrialOutput,
    "trial_result": TrialResult,
}


def spec_of(context: str) -> str:
    return KNOWLEDGE if issubclass(SHAPES[context], KnowledgeRecord) else GLEANWELL
