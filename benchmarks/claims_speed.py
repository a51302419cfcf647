"""Verifying and signing 10,000 claims, beside bare PyNaCl and the reference library.

Run: python benchmarks/claims_speed.py
"""

import base64
import hashlib
import json
import random
import time
import uuid
from collections.abc import Callable
from typing import Any

from fg_agent_knowledge.claim import verify_claim
from fg_agent_knowledge.serde import claim_from_json

from core import signing

CLAIMS, AUTHORS, ROUNDS = 10_000, 20, 5
WORDS = ["deploy", "never", "the", "queue", "before", "migrations", "staging", "--frozen", "because", "café"]


def fields(chance: random.Random) -> dict[str, Any]:
    """Shaped like an extracted item's."""
    quote = hashlib.sha256(chance.randbytes(8)).hexdigest()
    return {
        "scope": {"space": f"gleanwell:project:{uuid.UUID(int=1)}", "segment": None},
        "kind": "semantic",
        "statement": " ".join(chance.choices(WORDS, k=5)) + "\n\n" + " ".join(chance.choices(WORDS, k=30)),
        "topics": ["deploys", "testing"],
        "refs": [
            {"uri": f"gleanwell:item:{uuid.UUID(int=chance.getrandbits(128))}", "kind": "item"},
            {"uri": f"gleanwell:quote:{quote}", "kind": "quote"},
        ],
        "episodes": [],
        "asserted_at": signing.timestamp(),
        "supersedes": None,
    }


def main() -> None:
    chance = random.Random(0)
    signers = [signing.Signer(chance.randbytes(32)) for _ in range(AUTHORS)]
    unsigned = [(chance.choice(signers), fields(chance)) for _ in range(CLAIMS)]
    claims = [signer.sign("claim", **body) for signer, body in unsigned]
    # Bare PyNaCl is handed its keys, bytes and signatures ready-made.
    ready = [
        (
            signing.public_key(one["body"]["author"]),
            signing.signed_bytes("claim", one["body"]),
            base64.b64decode(one["signature"]),
        )
        for one in claims
    ]
    parsed = [claim_from_json(json.dumps(one)) for one in claims]
    runs: dict[str, Callable[[], object]] = {
        "bare PyNaCl verify": lambda: [key.verify(message, signature) for key, message, signature in ready],
        "Gleanwell verify": lambda: [signing.verify("claim", one) for one in claims],
        "reference library verify": lambda: list(map(verify_claim, parsed)),
        "Gleanwell sign": lambda: [signer.sign("claim", **body) for signer, body in unsigned],
    }
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(ROUNDS):
        for name, run in runs.items():
            start = time.process_time()
            run()
            best[name] = min(best[name], time.process_time() - start)
    for name, seconds in best.items():
        print(f"{name:26} {seconds:6.3f} s  {seconds / best['bare PyNaCl verify']:.2f}x")


if __name__ == "__main__":
    main()
