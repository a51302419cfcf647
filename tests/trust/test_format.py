import json
from datetime import UTC, datetime, timedelta

import pytest
from fg_agent_id import KeyPair
from fg_agent_knowledge import claim as their_claims
from fg_agent_knowledge import endorsement as their_endorsements
from fg_agent_knowledge import governance
from fg_agent_knowledge.serde import claim_from_json, endorsement_from_json
from fg_agent_knowledge.signing import verify_by_address
from fg_agent_knowledge.types import ArtifactRef, Scope
from hypothesis import example, given, settings
from hypothesis import strategies as st

from core import signing
from core.errors import Invalid
from core.models import Key
from knowledge.models import Claim, Retirement
from tests.knowledge import OwnKey, approved, as_agent, endorse, extracted, now, trust

SIGNER = signing.Signer(bytes(32))
FIELDS = {
    "scope": {"space": "s", "segment": None},
    "kind": "semantic",
    "topics": [],
    "refs": [],
    "episodes": [],
    "supersedes": None,
    "asserted_at": "2026-03-01T10:00:00.000Z",
}


@pytest.mark.parametrize("context", ["claim", "endorsement", "verdict", "retirement"])
def test_the_published_vectors_match_byte_for_byte(shared_data, context):
    vectors = json.loads((shared_data / "interop/fg-agent-knowledge/vectors.json").read_bytes())
    vector = vectors[context]
    who = next(name for name, address in vectors["addresses"].items() if address == vector["body"]["author"])
    signer = signing.Signer(bytes.fromhex(vectors["seeds"][f"{who}_signing"]))
    assert signing.signed_bytes(context, vector["body"]).hex() == vector.pop("signing_input_hex")
    assert signer.sign(context, **vector["body"]) == vector
    assert signing.verify(context, vector) == vector["body"]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1))
@example("line\n\u0303after")
@example("tab\t\u0307 cafe\u0301 \x1a\u0301 日本語 \u2028 \x7f")
def test_any_text_verifies_in_both_libraries_after_a_trip_through_json(text):
    ours = json.dumps(SIGNER.sign("claim", statement=text, **FIELDS))
    their_claims.verify_claim(claim_from_json(ours))
    assert signing.verify("claim", json.loads(ours))["statement"] == text
    theirs = their_claims.build_claim(
        KeyPair.generate(), Scope("s"), "procedural", text, ("B", "a"), (ArtifactRef("repo://x"),)
    )
    signing.verify(
        "claim", {"body": theirs.body.body(), "signature": theirs.signature, "claim_id": theirs.claim_id}
    )


def test_we_verify_the_references_other_records():
    keys = KeyPair.generate()
    for context, record in {
        "endorsement": their_endorsements.build_endorsement(keys, "a" * 64, "contradict", "why"),
        "verdict": governance.build_verdict(keys, "p", "approve"),
        "retirement": governance.build_retirement(keys, "a" * 64, "moved"),
    }.items():
        assert signing.verify(context, {"body": record.body.body(), "signature": record.signature})


def test_the_reference_verifies_everything_that_the_server_signs(teammate, reviewer):
    item = approved(teammate, reviewer, "Spell it n\n\u0303, cafe\u0301.", tags=["Ünï"], refs=["a.py"])
    shown = teammate.get(f"items/{item}")
    their_claims.verify_claim(claim_from_json(json.dumps(shown["claim"])))
    assert shown["content"] == "Spell it n\n\u0303, cafe\u0301."
    assert teammate.get("snapshot")["items"][0]["claim"] == shown["claim"]
    their_endorsements.verify_endorsement(endorsement_from_json(json.dumps(endorse(reviewer, item))))
    reviewer.patch(f"items/{item}", {"status": "archived", "reason": "We moved on."})
    verdict = reviewer.list("promotions")[0]["verdicts"][0]
    for context, record in {"verdict": verdict, "retirement": Retirement.objects.get().envelope}.items():
        verify_by_address(record["body"]["author"], context, record["body"], record["signature"])


def test_a_signature_serves_only_its_own_kind_of_record():
    record = SIGNER.sign("retirement", claim_id="a" * 64, reason="gone", issued_at=now())
    with pytest.raises(Invalid):
        signing.verify("endorsement", record)


def test_a_client_may_sign_a_claim_an_endorsement_and_a_verdict(teammate, reviewer):
    mine, theirs = OwnKey(teammate), OwnKey(reviewer)
    claim = mine.claim("Use pnpm, with no title.")
    item = teammate.post("items", {"claim": claim}, 201)
    assert item["claim"] == claim and item["content"] == "Use pnpm, with no title."
    assert teammate.post("items", {"claim": claim}, 200)["id"] == item["id"]

    promotion = teammate.nominate(item["id"])
    verdict = theirs.sign("verdict", promotion_id=promotion, verdict="approve", basis="", issued_at=now())
    assert reviewer.post(f"promotions/{promotion}/verdicts", {"signed": verdict})["status"] == "accepted"
    agreed = theirs.sign(
        "endorsement",
        claim_id=claim["claim_id"],
        verdict="corroborate",
        basis="",
        episodes=[],
        issued_at=now(),
    )
    for status in (201, 200):
        reviewer.post(f"items/{item['id']}/endorsements", {"signed": agreed}, status)
    assert trust(reviewer, item["id"])["corroborations"] == 1

    teammate.patch(f"items/{item['id']}", {"claim": mine.claim()}, 409)
    teammate.patch(f"items/{item['id']}", {"claim": mine.claim(supersedes=claim["claim_id"])})
    assert reviewer.queue()[0]["content"] == "Use pnpm."


def altered(claim, **fields):
    return {**claim, "body": claim["body"] | fields}


SOON = signing.timestamp(datetime.now(UTC) + timedelta(hours=2))
FAULTS = {
    "changed words": ("bad_signature", lambda key: altered(key.claim(), statement="Use npm.")),
    "another author": ("bad_signature", lambda key: altered(key.claim(), author=SIGNER.address)),
    "another id": ("bad_signature", lambda key: key.claim() | {"claim_id": "0" * 64}),
    "no padding": ("bad_signature", lambda key: (one := key.claim()) | {"signature": one["signature"][:-2]}),
    "no text": ("bad_signature", lambda key: key.claim() | {"signature": 7}),
    "added field": ("unknown_field", lambda key: altered(key.claim(), tier="commons")),
    "signed extra": ("unknown_field", lambda key: key.claim(refs=[{"uri": "a", "kind": None, "x": 1}])),
    "wrong spec": ("invalid_record", lambda key: altered(key.claim(), spec="fg-agent-knowledge/v2")),
    "a float": ("invalid_record", lambda key: key.claim(supersedes=0.5)),
    "a surrogate": ("invalid_record", lambda key: altered(key.claim(), statement="\ud800")),
    "no such day": ("invalid_record", lambda key: key.claim(asserted_at="2026-02-31T00:00:00.000Z")),
    "not a record": ("invalid_record", lambda key: []),
    "the future": ("future_timestamp", lambda key: key.claim(asserted_at=SOON)),
    "another space": ("wrong_scope", lambda key: key.claim(scope={"space": "x", "segment": None})),
    "a secret": ("holds_secret", lambda key: key.claim("Use ghp_" + "a1B2c3D4e5F6" * 3)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_claim_is_refused_with_its_cause_and_stores_nothing(teammate, fault):
    code, make = FAULTS[fault]
    body = json.dumps({"claim": make(OwnKey(teammate))})
    assert teammate.post("items", body, 400, content_type="application/json")["code"] == code
    assert not Claim.objects.exists()


def test_only_its_holder_uses_a_key_and_only_until_it_is_retired(teammate, reviewer):
    key = OwnKey(teammate)
    assert reviewer.post("items", {"claim": key.claim()}, 403)["code"] == "unknown_key"
    reviewer.post("keys", {"address": key.address}, 409)
    reviewer.post("keys", {"address": "amp:key:short"}, 400)
    reviewer.call("delete", f"keys/{key.registered['id']}", expect=403)
    teammate.call("delete", f"keys/{key.registered['id']}")
    teammate.post("items", {"claim": key.claim()}, 403)


def test_people_agents_and_the_extractor_sign_as_themselves(admin, model):
    admin.start_extracting()
    found = extracted(admin, "Always use pnpm in this repository.")["id"]
    by_agent = as_agent(admin, "items", {"title": "Tabs", "content": "Use tabs."})["id"]
    claims = [admin.list(f"items/{item}/claims")[0] for item in (found, by_agent, admin.write("Use uv."))]
    assert [claim["author"] for claim in claims] == ["the extractor", "owner's agent codex", "owner"]
    assert len({claim["body"]["author"] for claim in claims}) == 3


def test_a_rotated_key_is_destroyed_and_what_it_signed_still_verifies(teammate):
    before = teammate.get(f"items/{teammate.write('Use pnpm.')}")["claim"]
    old = teammate.list("keys")[0]
    sealed = bytes(Key.objects.get(kind="person").sealed_seed)
    seeds = (sealed[start : start + 32] for start in range(len(sealed) - 31))
    assert all(signing.Signer(seed).address != old["address"] for seed in seeds)
    assert "Key retired" in teammate.page("settings/keys", {"key": old["id"]})
    after = teammate.get(f"items/{teammate.write('Use tabs.')}")["claim"]
    assert signing.verify("claim", before)["author"] != signing.verify("claim", after)["author"]
    assert Key.objects.get(id=old["id"]).sealed_seed is None
