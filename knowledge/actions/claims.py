"""Signing an item's wordings, and their retirements. Callers hold the project's lock."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from core import identities
from core.access import Actor
from core.errors import Conflict, Invalid
from core.identities import Identity, Signed
from core.redaction import redact
from core.signing import Signer, claim_id_of, timestamp
from knowledge.models import Claim, Item, Reference, Retirement
from knowledge.statements import OWN_REF, QUOTE_REF, quotes_in, statement_of, wording_in
from knowledge.wording import Wording, check_limits


def space_of(project_id: Any) -> str:
    return f"{OWN_REF}project:{project_id}"


def sign_claim(
    item: Item,
    wording: Wording,
    author: Identity,
    *,
    quotes: Iterable[str] = (),
    supersedes: str | None = None,
    space: str = "",
    subject: str = "",
    key: tuple[Any, Signer] | None = None,
) -> Claim:
    """Not yet saved. `quotes` are digests. `space` and `subject` are the item's own unless given.

    `key` is the author's, from `signer_of`, and spares a batch a query for each claim.
    """
    if any(uri.startswith(OWN_REF) for uri in wording.refs):
        raise Invalid(f"A ref cannot begin with {OWN_REF}")
    now = timezone.now()
    key_id, signer = key or identities.signer_of(author)
    envelope = signer.sign(
        "claim",
        scope={"space": space or space_of(item.project_id), "segment": None},
        kind="procedural" if item.type == "procedural" else "semantic",
        statement=statement_of(wording),
        topics=list(wording.tags),
        refs=[
            {"uri": subject or f"{OWN_REF}item:{item.id}", "kind": "item"},
            *({"uri": QUOTE_REF + digest, "kind": "quote"} for digest in quotes),
            *({"uri": uri, "kind": None} for uri in wording.refs),
        ],
        episodes=[],
        asserted_at=timestamp(now),
        supersedes=supersedes,
    )
    return _claim(item, Signed(key_id, envelope), envelope["claim_id"], wording, author.user_id, now)


def accept_claim(actor: Actor, item: Item, envelope: Any, *, supersedes: str | None = None) -> Claim:
    """A claim that a client signed. Not yet saved."""
    signed = identities.accept(actor, "claim", envelope)
    body, space = envelope["body"], space_of(actor.project.id)
    if body["scope"] != {"space": space, "segment": None}:
        raise Invalid(f"A claim for this project has the space {space} and no segment.", code="wrong_scope")
    claim_id = claim_id_of(body)
    if body["supersedes"] != supersedes and not Claim.objects.filter(id=claim_id).exists():
        raise Conflict(f"The claim's supersedes must be {supersedes or 'null'}.", code="wording_changed")
    asserted_at = min(datetime.fromisoformat(body["asserted_at"]), timezone.now())
    wording = check_limits(wording_in(body))
    claim = _claim(item, signed, claim_id, wording, actor.user.id, asserted_at)
    if supersedes:
        _inherit_original(claim, item.claim)
    return claim


def add_claim(item: Item, wording: Wording, author: Identity, *, after: Claim | None = None) -> Claim:
    """A new wording, which is not served until the item points at it. It follows the item's, or `after`."""
    before = after or item.claim
    claim = sign_claim(item, wording, author, quotes=quotes_in(before.body), supersedes=before.id)
    _inherit_original(claim, before, item.claim)
    claim.save()
    return claim


def use_claim(item: Item, claim: Claim) -> None:
    """Makes it the item's wording. The caller saves the item."""
    if claim.wording.refs != item.claim.wording.refs:
        item.references.all().delete()
        add_references(claim)
    item.claim = claim


def add_references(claim: Claim) -> None:
    Reference.objects.bulk_create(Reference(item_id=claim.item_id, uri=uri) for uri in claim.wording.refs)


def retire_claim(claim: Claim, who: Identity, reason: str) -> Retirement:
    signed = identities.sign(
        who, "retirement", claim_id=claim.id, reason=redact(reason), issued_at=timestamp()
    )
    return claim.retirements.create(**signed.columns)


def _inherit_original(claim: Claim, *earlier: Claim) -> None:
    for other in earlier:
        if other.content and claim.wording.says_the_same(other.wording):
            claim.original_id = other.original_id
            # New tags make a statement no fresher.
            claim.created_at = other.created_at + timedelta(microseconds=1)
            return


def _claim(
    item: Item, signed: Signed, claim_id: str, wording: Wording, author_id: int | None, at: datetime
) -> Claim:
    return Claim(
        **signed.columns,
        id=claim_id,
        original_id=claim_id,
        created_at=at,
        item=item,
        title=wording.title,
        content=wording.content,
        tags=list(wording.tags),
        author_id=author_id,
        fingerprint=wording.fingerprint,
    )
