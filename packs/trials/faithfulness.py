"""Whether a rendering says what its pack's signed claims say, and nothing else.

Code makes renderings and rewords nothing, so code can judge them exactly, with no model.
"""

from typing import Any

from knowledge.layout import Statement, blocks_of, frame_lines
from knowledge.models import Claim
from knowledge.statements import wording_in
from packs.models import Rendering
from packs.signatures import fault_in_signature
from packs.trials.scoring import thousandths

# Those of MoltNet's example rubric for a pack.
WEIGHTS = {"coverage": 0.4, "signatures": 0.2, "grounding": 0.4}


def faithfulness_of(rendering: Rendering) -> dict[str, int]:
    """A `core.signing.shapes.Faithfulness`.

    Coverage is the share of entries whose whole statement is there. Signatures is the share whose claim verifies.
    Grounding is all or nothing: every line is from a claim that verifies, or is the layout's own.
    """
    entries = list(rendering.pack.entries.select_related("claim__key"))
    rest, whole, signed = rendering.markdown, 0, 0
    for entry in entries:
        if statement := _as_signed(entry.claim, rendering.pack.project_id):
            in_full, by_title = blocks_of(statement)
            signed, whole = signed + 1, whole + (in_full in rest)
            rest = rest.replace(in_full if in_full in rest else by_title, "", 1)
    shares = {
        "coverage": whole / len(entries),
        "signatures": signed / len(entries),
        "grounding": float(set(rest.splitlines()) <= frame_lines()),
    }
    shares["composite"] = sum(weight * shares[name] for name, weight in WEIGHTS.items())
    return {name: thousandths(share) for name, share in shares.items()}


def _as_signed(claim: Claim, project_id: Any) -> Statement | None:
    """From the signed bytes, not from the columns that the rendering was made from."""
    if fault_in_signature("claim", claim, project_id):
        return None
    wording = wording_in(claim.body)
    return Statement(str(claim.item_id), claim.id, wording.title, wording.content)
