"""Recognises Gleanwell's own words in a transcript, which is the surest record of what an agent was given."""

import json
import re
from collections.abc import Iterable
from uuid import UUID

from django.db.models import Q, QuerySet

from core.marks import DELIVERED
from core.speakers import Kind, Speaker
from knowledge.models import Claim
from review.models import Promotion
from traces.models import Message

# Of a wording's first line. Later lines come indented or numbered, as the agent's tool chooses.
OPENING = 200
_ID = r"[0-9a-f]{8}-?(?:[0-9a-f]{4}-?){3}[0-9a-f]{12}(?![0-9a-f])"
_NAMED = re.compile(rf"(?<![0-9a-f]){_ID}")
# A line of the reply to `confirm`, `flag` or `propose`.
_RESULT = re.compile(rf"\d\. (confirmed|flagged|new) ({_ID})")
_NOT_WORDS = re.compile(r"\\+[nrt]|[\W_]+")


def delivered(messages: QuerySet[Message]) -> QuerySet[Message]:
    """Those that `traces.echoes` took for Gleanwell's."""
    return messages.filter(Q(kind=Kind.TOOL_RESULT) | Q(text__contains=DELIVERED), speaker=Speaker.SYSTEM)


def ids_in(text: str) -> set[UUID]:
    return set(map(UUID, _NAMED.findall(text)))


def results_in(text: str) -> set[tuple[str, UUID]]:
    return {(kind, UUID(item_id)) for kind, item_id in _RESULT.findall(text)}


def approved_wordings(item_ids: Iterable[UUID]) -> list[Claim]:
    """Every wording that these items have been served in, the latest first."""
    accepted = Promotion.objects.filter(item__in=item_ids, tier="team", status=Promotion.Status.ACCEPTED)
    return [one.claim for one in accepted.select_related("claim").order_by("-decided_at")]


def wordings_in(text: str, claims: Iterable[Claim]) -> list[Claim]:
    """A title alone is not the wording, so the content is looked for, plain or as JSON writes it."""
    letters = _letters(text)

    def is_there(claim: Claim) -> bool:
        opening = claim.content.strip().partition("\n")[0][:OPENING]
        return any(form and form in letters for form in map(_letters, (opening, json.dumps(opening))))

    return list(filter(is_there, claims))


def _letters(text: str) -> str:
    return _NOT_WORDS.sub("", text)
