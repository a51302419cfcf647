"""Builds the trail from the records of earlier decisions."""

import re
from datetime import datetime

from django.db import migrations

MERGED = re.compile(r"(?:Merged into|It says the same as) item ([0-9a-f-]{36})\.")
SUPERSEDED = re.compile(r"Superseded by claim ([0-9a-f]{64})\.")
AUDITED = {
    "withdrew from the commons": "withdrew",
    "dismissed repeats": "dismissed_repeats",
    "struck out a repeat": "struck_repeat",
}


def verdicts(apps):
    columns = ("id", "created_at", "reviewer", "promotion__item", "verdict", "body", "retraction")
    rows = apps.get_model("review", "Verdict").objects.values_list(*columns)
    for id, at, user, item, choice, body, retraction in rows.iterator():
        # A merge is told by its retirement.
        if not MERGED.fullmatch(body.get("basis", "")):
            yield at, user, "approved" if choice == "approve" else "rejected", item, None, {"verdict_id": id}
        if retraction:
            undone_at = datetime.fromisoformat(retraction["body"]["issued_at"])
            yield max(at, undone_at), user, "undid", item, None, {"verdict_id": id}


def retirements(apps):
    claims, relations = (apps.get_model("knowledge", name).objects for name in ("Claim", "Relation"))
    lifted = relations.filter(kind="supersedes", resolved_at__isnull=False)
    restorers = {
        (item, at): user for item, at, user in lifted.values_list("target", "resolved_at", "resolved_by")
    }
    rows = apps.get_model("knowledge", "Retirement").objects.filter(claim__publication=None)
    columns = ("id", "created_at", "key__user", "claim__item", "body", "lifted_at")
    for id, at, user, item, body, lifted_at in rows.values_list(*columns).iterator():
        act, other, reason = "archived", None, body.get("reason", "")
        if named := MERGED.fullmatch(reason):
            act, other = "merged", named[1]
        elif named := SUPERSEDED.fullmatch(reason):
            act, other = "replaced", claims.filter(id=named[1]).values_list("item", flat=True).first()
        yield at, user, act, item, other, {"retirement_id": id}
        if lifted_at:
            yield lifted_at, restorers.get((item, lifted_at)), "restored", item, None, {}


def disputes(apps):
    kept = apps.get_model("knowledge", "Relation").objects.filter(
        kind="contradicts", resolved_at__isnull=False
    )
    for at, user, item, other in kept.values_list("resolved_at", "resolved_by", "source", "target"):
        yield at, user, "kept_both", item, other, {}
    flags = apps.get_model("knowledge", "Endorsement").objects.filter(resolved_at__isnull=False)
    for at, user, item in flags.values_list("resolved_at", "resolved_by", "item").distinct():
        yield at, user, "dismissed_flag", item, None, {}


def audited(apps):
    events = apps.get_model("core", "AuditEvent").objects.filter(action__in=AUDITED)
    for at, user, action, item in events.values_list("created_at", "user", "action", "subject"):
        yield at, user, AUDITED[action], item, None, {}


def fill(apps, schema_editor):
    Decision = apps.get_model("review", "Decision")
    items = apps.get_model("knowledge", "Item").objects.exclude(review="unnominated")
    projects = {str(item): project for item, project in items.values_list("id", "project").iterator()}
    found = [row for source in (verdicts, retirements, disputes, audited) for row in source(apps)]
    decisions = (
        Decision(
            project_id=projects[str(item)],
            created_at=at,
            user_id=user,
            act=act,
            item_id=item,
            other_id=other if str(other) in projects else None,
            **sources,
        )
        for at, user, act, item, other, sources in sorted(found, key=lambda row: row[0])
        if str(item) in projects
    )
    Decision.objects.bulk_create(decisions, batch_size=500)


class Migration(migrations.Migration):
    dependencies = [("review", "0003_requests_and_trail")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
