"""A project's signed records as one document, which `review.export.verifying` verifies."""

from typing import Any

from django.db.models import Prefetch, Q

from core.access import Actor
from core.identities import chain_of, project_itself
from core.roles import Ability
from core.signing import timestamp
from knowledge.models import Claim, Endorsement, Evidence, Item
from knowledge.particulars import gives_away, removed_particulars
from knowledge.queries import earlier_claims
from knowledge.statements import quotes_in
from review.export.verifying import FORMAT, item_digest
from review.models import Promotion
from traces.queries import is_open_to, open_to

ITEMS_AT_ONCE = 500


def export_project(actor: Actor) -> dict[str, Any]:
    """Without others' unnominated items and quotes, or withheld quotes. Purged items are tombstones."""
    actor.require(Ability.REVIEW)
    shown = actor.project.items.filter(~Q(review=Item.Review.UNNOMINATED) | open_to(actor))
    rows = shown.order_by("created_at", "id").prefetch_related(
        Prefetch("claims", Claim.objects.select_related("key__user").order_by("created_at", "id")),
        Prefetch("endorsements", Endorsement.objects.filter(publication=None).order_by("id")),
        Prefetch("promotions", Promotion.objects.order_by("created_at", "id")),
        *("claims__retirements", "promotions__verdicts", "evidence", "purged_quotes"),
    )
    items = [_item(actor, item) for item in rows.iterator(ITEMS_AT_ONCE)]
    keys, signer = chain_of(project_itself(actor.project.id))
    digests = {item["id"]: item_digest(item) for item in items}
    contents = signer.sign("contents", project=actor.project.slug, items=digests, issued_at=timestamp())
    return {"format": FORMAT, "keys": keys, "contents": contents, "items": items}


def _item(actor: Actor, item: Item) -> dict[str, Any]:
    claims = item.claims.all()
    quotes = [
        one
        for one in item.evidence.all()
        if not one.is_withheld
        and (one.audience != Evidence.Audience.OWNER or is_open_to(actor, one.owner_id))
    ]
    withheld = _withheld_claims(item)
    named = {digest for claim in claims for digest in quotes_in(claim.body)}
    purged = named & {one.digest for one in item.purged_quotes.all()}
    return {
        "id": str(item.id),
        "tier": item.tier,
        "status": "purged" if item.purged_at else item.status,
        "claim_id": item.claim_id,
        "claims": [claim.envelope for claim in claims if claim.body and claim.id not in withheld],
        "authors": {claim.key.address: claim.key.label for claim in claims},
        "quotes": [{"salt": one.salt.hex, "speaker": one.speaker, "quote": one.quote} for one in quotes],
        "purged_claims": [claim.id for claim in claims if not claim.body],
        "withheld_claims": sorted(withheld),
        "purged_quotes": sorted(purged),
        "withheld_quotes": sorted(named - purged - {one.digest for one in quotes}),
        "endorsements": [one.envelope for one in item.endorsements.all() if one.body],
        "retirements": [one.envelope for claim in claims for one in claim.retirements.all() if one.body],
        "promotions": [_promotion(promotion) for promotion in item.promotions.all()],
    }


def _withheld_claims(item: Item) -> set[str]:
    """An export is handed on, so it leaves out the earlier wordings from which something private was edited out.

    A wording that was served stays, unless what was taken out of it stands in a withheld quote.
    """
    claims = {claim.id: claim for claim in item.claims.all()}
    current = claims[item.claim_id]
    served = {
        promotion.claim_id
        for promotion in item.promotions.all()
        if promotion.status == Promotion.Status.ACCEPTED
    }
    secrets = [evidence.quote for evidence in item.evidence.all() if evidence.is_withheld]
    return {
        claim.id
        for claim in earlier_claims(current, claims.values())
        if any(gives_away(quote, claim.wording.whole, current.wording.whole) for quote in secrets)
        or (claim.id not in served and removed_particulars(claim.wording.whole, current.wording.whole))
    }


def _promotion(promotion: Promotion) -> dict[str, Any]:
    return {
        "id": str(promotion.id),
        **{name: getattr(promotion, name) for name in ("tier", "status", "claim_id", "approvals_needed")},
        "verdicts": [
            {
                "claim_id": one.claim_id,
                "by_policy": one.reviewer_id is None,
                "record": one.envelope,
                "retraction": one.retraction,
            }
            for one in promotion.verdicts.all()
            if one.body
        ],
    }
