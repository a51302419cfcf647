"""Recording what resources hold. The server never reads, fetches or runs one: it only compares hashes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from core.access import Actor, get_or_refuse
from core.actions.projects import lock_project
from core.errors import Conflict
from core.redaction import redact
from core.roles import Ability
from core.versions import require_version
from knowledge.actions.endorsing import report_changes
from knowledge.models import Tier
from memory import uris
from memory.actions.attaching import attach, show_again
from memory.models import Attachment, Resource, Snapshot
from memory.queries.resources import dependents_of, resources_for, snapshots_to_forget, unused_resources
from memory.shapes import Result, Sighting, each, parse
from memory.text import clipped


@transaction.atomic
def save_resources(actor: Actor, entries: Sequence[Any], repository: str | None = None) -> list[Result]:
    """`repository` comes from a client that read the files itself, and so knew which of them git ignores."""
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    return each(entries, partial(_save, actor, repository))


@transaction.atomic
def set_max_age(actor: Actor, resource_id: Any, max_age_days: int, version: str | None = None) -> None:
    resource = _to_change(actor, resource_id)
    if max_age_days != resource.max_age_days:
        require_version(version, resource.state, "This resource")
        resource.max_age_days = max_age_days
        resource.save(update_fields=["max_age_days"])


@transaction.atomic
def forget_snapshots(actor: Actor, resource_id: Any) -> int:
    """Deletes the text of the actor's snapshots, or everyone's for an admin. The resource is still tracked."""
    resource = _to_change(actor, resource_id)
    forgotten = snapshots_to_forget(actor, resource).exclude(text="").update(text="")
    if not resource.snapshots.exclude(text="").exists():
        # Or the next refresh would send the text again.
        resource.keeps_text = False
        resource.save(update_fields=["keeps_text"])
    return forgotten


@transaction.atomic
def stop_tracking(actor: Actor, resource_id: Any) -> bool:
    """Deletes those snapshots whole. Returns whether the resource went too: not while others or an item need it."""
    resource = _to_change(actor, resource_id)
    snapshots_to_forget(actor, resource).delete()
    return bool(unused_resources(actor.project).filter(id=resource.id).delete()[0])


def _to_change(actor: Actor, resource_id: Any) -> Resource:
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    return get_or_refuse(resources_for(actor), id=resource_id)


def _save(actor: Actor, repository: str | None, entry: Any) -> Result:
    seen = parse(Sighting, entry)
    uri, notes = uris.checked(seen.uri), []
    resource, _ = actor.project.resources.get_or_create(uri=uri, defaults={"keeps_text": seen.hash is None})
    resource.keeps_text |= seen.snapshot is not None
    hash = seen.hash or ("" if seen.snapshot is None else uris.hash_of(seen.snapshot.encode()))
    if uris.kind_of(uri) == uris.Kind.FILE:
        if repository and resource.repository not in ("", repository):
            raise Conflict(f"{uri} is already tracked in another repository of this project.")
        resource.repository = repository or resource.repository
        if repository is None:
            seen.snapshot = None
            notes.append(
                "A file's text is taken only from a checkout: run `gleanwell resources refresh` there."
            )
    last = resource.snapshots.filter(owner=actor.user).order_by("created_at").last()
    status = "unchanged" if last else "new"
    if hash:
        resource.checked_at = timezone.now()
        # A checkout that is behind reports what it reported before, and that is no change.
        if resource.hash and hash not in (resource.hash, last and last.hash):
            status, resource.changed_at, resource.hash = "changed", resource.checked_at, hash
            notes.insert(0, f"Items now suspect: {report_changes(actor, [uri])}.")
        resource.hash = resource.hash or hash
    resource.max_age_days = seen.max_age_days or resource.max_age_days
    resource.save()
    if _keep(actor, resource, seen, hash, last or Snapshot()) and status == "unchanged":
        status = "updated"
    return Result(status, resource.id, " ".join(notes))


def _keep(actor: Actor, resource: Resource, seen: Sighting, hash: str, last: Snapshot) -> bool:
    """Whether it was news. Of a person's earlier snapshots, only those that went to review stay."""
    same_text = last.text if hash in ("", last.hash) else ""
    fields = {
        "hash": hash or last.hash,
        "text": same_text if seen.snapshot is None else clipped(seen.snapshot, uris.LONGEST_SNAPSHOT),
        "description": last.description if seen.description is None else redact(seen.description),
        "refresh": last.refresh if seen.refresh is None else redact(seen.refresh).strip(),
    }
    if last.resource_id and all(getattr(last, name) == value for name, value in fields.items()):
        return False
    resource.snapshots.filter(owner=actor.user, attachments=None).delete()
    snapshot = resource.snapshots.create(owner=actor.user, **fields)
    if snapshot.text or snapshot.refresh:
        # Proposals that were written before their resource was recorded.
        waiting = dependents_of(actor, resource).filter(tier=Tier.LOCAL, origin__isnull=False)
        for item in waiting.exclude(attachments__snapshot__resource=resource):
            attach(item, [Attachment(item=item, snapshot=snapshot)])
            show_again(actor, item)
    return True
