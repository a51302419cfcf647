"""From an id, a hash or a CID to its whole chain."""

import re
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.template.defaultfilters import pluralize

from core.access import Actor
from core.errors import NotFound
from knowledge.models import Claim
from knowledge.queries import items_for
from packs.cids import pack_cid, rendering_cid
from packs.models import Pack, Rendering
from packs.provenance.claims import claim_hops
from packs.provenance.hops import Chain, Hop, State, page
from packs.provenance.quotes import MOST_CHECKED
from packs.provenance.scores import result_hop
from packs.queries import get_pack, markdown_of, packs_for
from packs.trials.models import Task, Trial
from packs.trials.queries import trials_for

QUOTES_IN_A_PACK = 2
# The latest of a rendering's. An earlier one is checked from its own id.
MOST_TRIALS = 5
_DIGEST = re.compile("[0-9a-f]{64}")


def chain_from(actor: Actor, reference: str) -> Chain:
    """From the id of an item, claim, pack, rendering, trial or score, or the CID of a pack, rendering or result."""
    match _find(actor, reference.strip().lower()):
        case Claim() as claim:
            hop = claim_hops(actor, [claim.id], MOST_CHECKED)[claim.id]
            return Chain(hop.id, [hop])
        case Pack() as pack:
            return _chain_of(actor, f"pack:{pack.id}", pack.id, {})
        case Rendering() as rendering:
            return _chain_of(actor, f"rendering:{rendering.id}", rendering.pack_id, {"id": rendering.id})
        case Trial() as trial:
            return _chain_of_trial(actor, f"result:{trial.id}", trial)
        case Task() as task:
            return _chain_of_trial(actor, f"score:{task.id}", task.trial)
    raise NotFound(
        "Nothing in this project has that id or CID. If it was a pack's, the pack may have expired."
    )


def _find(actor: Actor, reference: str) -> object:
    items, packs = items_for(actor), packs_for(actor).prefetch_related(None).order_by("-created_at")
    renderings = Rendering.objects.filter(pack__in=packs.values("id")).order_by("-created_at")
    if _DIGEST.fullmatch(reference):
        claim = Claim.objects.filter(id=reference).first()
        return claim if claim and items.filter(id=claim.item_id).exists() else None
    try:
        id = UUID(reference)
    except ValueError:
        if not (reference.isascii() and reference.isalnum()):
            return None
        return (
            packs.filter(cid=reference).first()
            or renderings.filter(cid=reference).first()
            or trials_for(actor).filter(cid=reference).first()
        )
    if item := items.filter(id=id).first():
        return item.claim
    return (
        packs.filter(id=id).first()
        or renderings.filter(id=id).first()
        or trials_for(actor).filter(id=id).first()
        or Task.objects.filter(id=id, trial__project=actor.project).first()
    )


def _chain_of_trial(actor: Actor, root_id: str, trial: Trial) -> Chain:
    return _chain_of(actor, root_id, trial.rendering.pack_id, {"id": trial.rendering_id}, trial)


def _chain_of(
    actor: Actor, root_id: str, pack_id: Any, rendered: dict[str, Any], trial: Trial | None = None
) -> Chain:
    """`rendered` narrows the pack's renderings."""
    pack = get_pack(actor, pack_id)
    entries = list(pack.entries.all())
    by_id = claim_hops(actor, [one.claim_id for one in entries], QUOTES_IN_A_PACK, entries)
    claims = [by_id[entry.claim_id] for entry in entries]
    for entry, claim in zip(entries, claims, strict=True):
        claim.link = f"item {entry.rank}"
    size = f"{len(entries):,} item{pluralize(len(entries))}"
    hop = Hop(
        "pack",
        pack.id,
        pack.name,
        "made from",
        f"{pack.created_at:%Y-%m-%d}, {size} chosen by {pack.creator.username}.",
        page(actor, "pack", pack.id),
        pack.cid,
        faults=list(_faults_in(pack)),
    )
    chain = Chain(root_id, claims, hop)
    for rendering in pack.renderings.filter(**rendered).order_by("-created_at"):
        trials = [trial] if trial else trials_for(actor).filter(rendering=rendering)[:MOST_TRIALS]
        results = [result_hop(actor, one, root_id) for one in trials]
        chain.renderings.append((_rendering_hop(actor, rendering, pack, [hop, *claims]), results))
    return chain


def _faults_in(pack: Pack) -> Iterator[str]:
    entries = pack.entries.all()
    claim_ids = [entry.claim_id for entry in entries]
    if not all(map(_DIGEST.fullmatch, claim_ids)) or pack_cid(claim_ids) != pack.cid:
        yield "Its claims, in their order, do not hash to its CID."
    if any(entry.claim.item_id != entry.item_id for entry in entries):
        yield "It gives a claim as another item's."


def _rendering_hop(actor: Actor, rendering: Rendering, pack: Pack, sources: list[Hop]) -> Hop:
    hop = Hop(
        "rendering",
        rendering.id,
        f"About {rendering.tokens:,} tokens of Markdown",
        "measures",
        f"{rendering.created_at:%Y-%m-%d}, what an agent reads.",
        page(actor, "provenance", rendering.id),
        rendering.cid,
        "" if any(source.is_closed for source in sources) else rendering.markdown,
    )
    if not rendering.markdown and any(source.state is State.PURGED for source in sources):
        hop.label, hop.detail, hop.unless_broken = (
            "A purged rendering",
            "It held a purged item.",
            State.PURGED,
        )
    elif rendering_cid(rendering.markdown) != rendering.cid:
        hop.faults.append("Its Markdown does not hash to its CID.")
    # Against a damaged pack or claim, a sound rendering would differ too.
    elif not any(source.faults for source in sources) and rendering.markdown != markdown_of(pack):
        hop.faults.append("It is not what its pack's claims render to.")
    return hop
