"""Verifies an export, with no server. Imports no Django."""

import hashlib
import json
from pathlib import Path
from typing import Any

from core import signing
from core.errors import Invalid
from knowledge.mirror import pins
from knowledge.mirror.verify import Report
from knowledge.statements import quote_digest, quotes_in

FORMAT = "gleanwell-export/v1"


def item_digest(item: dict[str, Any]) -> str:
    return hashlib.sha256(signing.canonical(item)).hexdigest()


def verify_export(path: Path, key: str = "") -> Report:
    try:
        export = json.loads(path.read_bytes())
        items = [(str(item["id"]), item) for item in export["items"]]
        if export["format"] != FORMAT:
            raise ValueError
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Invalid(f"{path} is not a whole Gleanwell export.", code="invalid_record") from None
    try:
        addresses = signing.keys_in(export.get("keys"), key)
        contents = signing.verify("contents", export.get("contents"))
        if contents["author"] != addresses[-1]:
            raise Invalid("Its list of contents is not signed by its project's key.")
    except Invalid as problem:
        return Report(faults={path.name: problem.detail})
    report = Report(addresses[-1], bool(key or pins.all_pinned().intersection(addresses)))
    listed = dict(contents["items"])
    for item_id, item in items:
        try:
            digest = listed.pop(item_id, None)
            _check_item(item)
            if digest != item_digest(item):
                raise Invalid("It differs from what the project signed.")
            report.sound += 1
        except Invalid as problem:
            report.faults[f"item {item_id}"] = problem.detail
        except (KeyError, TypeError, ValueError, RecursionError):
            report.faults[f"item {item_id}"] = "It is damaged."
    report.faults |= {f"item {item_id}": "It is missing." for item_id in listed}
    return report


def _check_item(item: dict[str, Any]) -> None:
    bodies = {claim["claim_id"]: signing.verify("claim", claim) for claim in item["claims"]}
    claims = {*bodies, *item["purged_claims"], *item.get("withheld_claims", ())}
    quotes = {quote_digest(one["salt"], one["quote"]) for one in item["quotes"]}
    quotes.update(item["purged_quotes"], item["withheld_quotes"])
    named = {item["claim_id"], *(body["supersedes"] for body in bodies.values() if body["supersedes"])}
    for context in ("endorsement", "retirement"):
        named.update(signing.verify(context, record)["claim_id"] for record in item[f"{context}s"])
    if missing := named - claims:
        raise Invalid(f"Claim {min(missing)} is missing, and has no tombstone.")
    if any(digest not in quotes for body in bodies.values() for digest in quotes_in(body)):
        raise Invalid("A quote that its claim names was changed or removed.")
    approved = [promotion for promotion in item["promotions"] if _has_its_verdicts(promotion)]
    if item["tier"] != "local" and item["status"] != "purged":
        tiers = {
            one["tier"] for one in approved if one["tier"] != "team" or one["claim_id"] == item["claim_id"]
        }
        if not {"team", item["tier"]} <= tiers:
            raise Invalid(f"It lacks the verdicts that tier {item['tier']} needs.")


def _has_its_verdicts(promotion: dict[str, Any]) -> bool:
    approvers, by_policy = set(), False
    for verdict in promotion["verdicts"]:
        body = signing.verify("verdict", verdict["record"])
        if verdict["retraction"]:
            if (
                signing.verify("retraction", verdict["retraction"])["verdict"]
                != verdict["record"]["signature"]
            ):
                raise Invalid("A retraction is of another verdict.")
            continue
        is_this = (body["promotion_id"], verdict["claim_id"]) == (promotion["id"], promotion["claim_id"])
        if is_this and body["verdict"] == "approve":
            approvers.add(body["author"])
            by_policy |= verdict["by_policy"] and promotion["tier"] == "team"
    return promotion["status"] == "accepted" and (
        by_policy or len(approvers) >= promotion["approvals_needed"]
    )
