"""Items as cq's knowledge units. One invalid unit fails a client's whole query, so each keeps to the schema."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from core.access import Actor
from core.marks import DELIVERED
from knowledge.models import Endorsement, Item, Tier
from knowledge.queries import open_flags_on
from knowledge.trust import trust_of
from memory.cq_units import ACTION, LONGEST_ACTION, LONGEST_DETAIL, MOST_DOMAINS, MOST_EXTENSIONS
from memory.models import Origin

PREFIX = "ku_"
# A unit needs a domain, so an untagged item is in this one.
GENERAL = "general"
_NO_CONTEXT = {"languages": [], "frameworks": [], "pattern": ""}


def unit_id(item_id: UUID) -> str:
    return PREFIX + item_id.hex


def tier_of(tier: str) -> str:
    """A proposal is on the remote, so to cq it is private and not local."""
    return "public" if tier == Tier.COMMONS else "private"


def units_of(actor: Actor, items: Sequence[Item]) -> list[dict[str, Any]]:
    trust, flags = trust_of(items), open_flags_on(actor, items)
    origins = Origin.objects.filter(item__in=items).exclude(unit={}).select_related("claim").in_bulk()
    units = []
    for item in items:
        origin, claim = origins.get(item.id), item.claim
        kept = origin.unit if origin else {}
        is_as_proposed = origin and (origin.claim.title, origin.claim.content) == (claim.title, claim.content)
        own = {
            "gleanwell:source": DELIVERED,
            "gleanwell:claim_id": claim.id,
            "gleanwell:signature": claim.signature,
        }
        theirs = {key: value for key, value in kept.get("extensions", {}).items() if key not in own}
        units.append(
            {
                "id": unit_id(item.id),
                "version": 1,
                "domains": claim.tags[:MOST_DOMAINS] or [GENERAL],
                "insight": kept["insight"] if is_as_proposed else _insight(item),
                "context": kept.get("context", _NO_CONTEXT),
                "evidence": {
                    "confidence": trust[item.id].confidence,
                    "confirmations": 1 + trust[item.id].corroborations,
                    "first_observed": item.created_at,
                    "last_confirmed": trust[item.id].fresh_at,
                },
                "tier": tier_of(item.tier),
                "extensions": dict(list((theirs | own).items())[:MOST_EXTENSIONS]),
                "flags": [shown for flag in flags[item.id] if (shown := _flag(flag))],
            }
        )
    return units


def _insight(item: Item) -> dict[str, str]:
    title, content = item.claim.title, item.claim.content
    detail, marked, action = content.rpartition(f"\n\n{ACTION}")
    if not marked or len(action) > LONGEST_ACTION:
        detail, action = content, ""
    if len(detail) > LONGEST_DETAIL:
        # Cutting it could drop a condition.
        detail, action = "Too long for a unit.", f"Read it with `gleanwell knowledge find {item.id}`."
    return {
        "summary": title,
        "detail": detail.removeprefix(f"{title}\n\n"),
        "action": action or "Follow the detail.",
    }


def _flag(flag: Endorsement) -> dict[str, Any] | None:
    """Without its detail, which is for reviewers. Clients refuse a duplicate flag that names no original."""
    shown = {"reason": flag.reason or Endorsement.Reason.INCORRECT.value, "timestamp": flag.issued_at}
    if flag.reason != Endorsement.Reason.DUPLICATE:
        return shown
    return shown | {"duplicate_of": unit_id(flag.duplicate_of_id)} if flag.duplicate_of_id else None
