"""Taking in a batch of new items. It costs the same few queries whatever its size."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core import identities
from core.access import Actor
from core.actions.projects import lock_project
from core.errors import Invalid
from core.redaction import redact
from core.roles import Ability
from extraction.actions.matching import original_of
from knowledge.actions.claims import sign_claim
from knowledge.actions.evidence import UNBACKED_CONFIDENCE
from knowledge.actions.items import next_change
from knowledge.mirror.skills import SKILL_FILE
from knowledge.models import Claim, Item, Reference, Tier
from knowledge.statements import OWN_REF
from knowledge.wording import Wording, clean_wording
from memory import cq_units, uris
from memory.actions import merging, replacing
from memory.actions.attaching import Companions
from memory.models import Origin
from memory.shapes import SKILL, ImportedProposal, Proposal, Result, Where, each, parse
from memory.text import title_of
from review.actions.nominating import open_promotion
from review.queries import policy_of
from traces.actions.rows import insert_objects

NEW, KNOWN = "new", "known"
# A proposal is nominated once it has been compared with other items, or after this if the model is away.
PATIENCE = timedelta(seconds=30)


@dataclass(frozen=True)
class Draft:
    proposal: Proposal
    wording: Wording
    unit: dict[str, Any]

    @property
    def source(self) -> dict[str, str]:
        """An imported rule's file, lines and passage, as they may be stored."""
        if not isinstance(self.proposal, ImportedProposal):
            return {}
        source = self.proposal.source
        return {"file": redact(source.file)[-500:], "lines": source.lines, "passage": redact(source.passage)}


def draft_of(entry: Any) -> Draft:
    """From a proposal, or from a cq unit."""
    is_unit = isinstance(entry, dict) and "insight" in entry
    shape = ImportedProposal if isinstance(entry, dict) and "source" in entry else Proposal
    proposal, unit = cq_units.proposal_of(entry) if is_unit else (parse(shape, entry), {})
    content = redact(proposal.content)
    if not content.strip():
        raise Invalid("content: it cannot be blank.")
    tags = [*proposal.tags, *([SKILL] if proposal.type == SKILL else [])]
    wording = clean_wording(
        proposal.title.strip() or title_of(content) or "Untitled",
        content,
        tags,
        map(uris.plain, proposal.refs),
    )
    if any(ref.startswith(OWN_REF) for ref in wording.refs):
        raise Invalid(f"A ref cannot begin with {OWN_REF} Use `links` to name another item.")
    return Draft(proposal, wording, unit)


def propose(
    actor: Actor,
    entries: Sequence[Any],
    where: Where,
    *,
    nominate: bool = False,
    dry_run: bool = False,
    fingerprints: Collection[str] = (),
) -> list[Result]:
    """`nominate` puts them in the queue at once. Otherwise the owner's choice decides, as for any item.

    `fingerprints` are those of every rule in the file that the entries were imported from.
    """
    actor.require(Ability.CONTRIBUTE)
    parsed = each(entries, draft_of)
    drafts = [one for one in parsed if isinstance(one, Draft)]
    with transaction.atomic():
        lock_project(actor.project)
        known = _known_items(actor, {draft.wording.fingerprint for draft in drafts})
        companions = Companions(actor, [draft.proposal for draft in drafts])
        fresh: dict[Item, Draft] = {}
        named: dict[Item, None] = {}

        def file(draft: Draft | Result) -> Result:
            if isinstance(draft, Result):
                return draft
            companions.check(draft.proposal)
            if item := known.get(draft.wording.fingerprint):
                named[item] = None
                return Result(KNOWN, item.id, "Also in this batch." if item in fresh else standing_of(item))
            item = known[draft.wording.fingerprint] = _new_item(actor, draft)
            fresh[item] = draft
            named[item] = None
            return Result(NEW, item.id)

        results = each(parsed, file)
        rules = {
            item: replacing.Rule(draft.source.get("file", ""), draft.wording.content)
            for item, draft in fresh.items()
            if isinstance(draft.proposal, ImportedProposal) or where.tool == SKILL_FILE
        }
        replaced = replacing.earlier_imports(
            actor, rules, where.tool, named.keys() - fresh.keys(), fingerprints
        )
        notes = {item.id: replacing.told_of(actor, earlier, where.tool) for item, earlier in replaced.items()}
        results = [
            Result(NEW, None if dry_run else result.id, notes.get(result.id, ""))
            if result.status == NEW
            else result
            for result in results
        ]
        if fresh and not dry_run:
            _store(actor, fresh, where)
            companions.save({item: draft.proposal for item, draft in fresh.items()})
            replacing.replace(actor, replaced, where.tool)
        if nominate and not dry_run:
            policy = policy_of(actor.project.id, Tier.TEAM)
            for item in named:
                if item.review == Item.Review.UNNOMINATED and item.status == Item.Status.ACTIVE:
                    open_promotion(item, actor.user, policy)
    return results


def standing_of(item: Item) -> str:
    if item.status == Item.Status.ARCHIVED:
        return "It was archived."
    return {
        Item.Review.UNNOMINATED.value: "It is among your local items.",
        Item.Review.PENDING.value: "It is waiting for review.",
        Item.Review.APPROVED.value: "It is approved.",
        Item.Review.REJECTED.value: "It was rejected.",
    }[item.review]


def _known_items(actor: Actor, fingerprints: set[str]) -> dict[str, Item]:
    """Items that have, or began with, these very words. Never another person's unnominated one."""
    # Nominating an extracted item would show its quotes, which is not a proposal's to do.
    own = Q(item__owner=actor.user, item__evidence_count=0)
    claims = Claim.objects.filter(
        ~Q(item__review=Item.Review.UNNOMINATED) | own,
        item__project=actor.project,
        fingerprint__in=fingerprints,
    ).select_related("item")
    # The best standing comes last, and wins.
    ordered = sorted(
        claims, key=lambda claim: (claim.item.status == Item.Status.ACTIVE, claim.item.is_served)
    )
    return {
        claim.fingerprint: original_of(claim.item)
        for claim in ordered
        # A proposed revision may say the opposite of the item it is proposed for.
        if claim.id == claim.item.claim_id or not claim.body["supersedes"]
    }


def _new_item(actor: Actor, draft: Draft) -> Item:
    now = timezone.now()
    return Item(
        project=actor.project,
        owner=actor.user,
        type="procedural" if draft.proposal.type == SKILL else draft.proposal.type,
        confidence=UNBACKED_CONFIDENCE,
        rank=UNBACKED_CONFIDENCE,
        nominate_at=now + PATIENCE,
        updated_at=now,
    )


def _store(actor: Actor, fresh: dict[Item, Draft], where: Where) -> None:
    author = identities.identity_of(actor)
    key, batch = identities.signer_of(author), uuid.uuid4()
    first_change = next_change(actor.project.id, len(fresh)) - len(fresh) + 1
    for change, (item, draft) in enumerate(fresh.items(), first_change):
        item.claim, item.change = sign_claim(item, draft.wording, author, key=key), change
    place = {"tool": redact(where.tool or actor.agent)[:200], "branch": redact(where.branch)[:200]}
    insert_objects(list(fresh))
    insert_objects([item.claim for item in fresh])
    insert_objects(
        [Reference(item=item, uri=uri) for item, draft in fresh.items() for uri in draft.wording.refs]
    )
    insert_objects(
        [
            Origin(
                item=item,
                claim=item.claim,
                **place,
                **draft.source,
                commit=where.commit,
                unit=draft.unit,
                batch=batch,
            )
            for item, draft in fresh.items()
        ]
    )
    merging.schedule(actor, batch)
