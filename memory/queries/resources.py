"""Reading resources, and the snapshots of them that the reader may see."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from core.access import Actor, get_or_refuse
from core.models import Project
from core.roles import Ability
from knowledge.models import Item, Reference
from knowledge.queries import items_for_agent
from memory import uris
from memory.models import Resource, Snapshot
from memory.queries.attachments import shared_in


@dataclass(frozen=True)
class Seen:
    resource: Resource
    # The reader's own latest, or else the latest that was approved.
    snapshot: Snapshot | None
    # The latest command for getting it again that the reader may see.
    refresh: str
    description: str

    @property
    def kind(self) -> str:
        return uris.kind_of(self.resource.uri)

    @property
    def is_overdue(self) -> bool:
        at = self.resource.checked_at
        return at is None or timezone.now() - at > timedelta(days=self.resource.max_age_days)

    @property
    def is_outdated(self) -> bool:
        """Someone has since seen the resource hold something else."""
        return self.snapshot is not None and self.snapshot.hash not in ("", self.resource.hash)

    @property
    def is_gone(self) -> bool:
        return self.resource.hash == uris.GONE


def snapshots_for(actor: Actor) -> QuerySet[Snapshot]:
    shown = Q(Exists(shared_in(actor).filter(snapshot=OuterRef("id"))))
    if actor.can(Ability.CONTRIBUTE):
        shown |= Q(owner=actor.user)
    return Snapshot.objects.filter(shown, resource__project=actor.project)


def resources_for(actor: Actor, text: str = "") -> QuerySet[Resource]:
    snapshots = snapshots_for(actor)
    is_seen = Exists(snapshots.filter(resource=OuterRef("id")))
    is_named = _references(actor).filter(uri=OuterRef("uri"))
    resources = actor.project.resources.filter(is_seen | Exists(is_named))
    if text:
        described = snapshots.filter(description__icontains=text).values("resource")
        resources = resources.filter(Q(uri__icontains=text) | Q(id__in=described))
    return resources.order_by("uri")


def get_resource(actor: Actor, **lookup: Any) -> Seen:
    return as_seen(actor, [get_or_refuse(resources_for(actor), **lookup)])[0]


def as_seen(actor: Actor, resources: Iterable[Resource]) -> list[Seen]:
    known: dict[Resource, list[Snapshot]] = {resource: [] for resource in resources}
    by_id = {resource.id: snapshots for resource, snapshots in known.items()}
    for snapshot in snapshots_for(actor).filter(resource__in=known).order_by("-created_at"):
        by_id[snapshot.resource_id].append(snapshot)
    seen = []
    for resource, snapshots in known.items():
        snapshots.sort(key=lambda one: (not one.text, one.owner_id != actor.user.id))
        refresh = next((one.refresh for one in snapshots if one.refresh), "")
        description = next((one.description for one in snapshots if one.description), "")
        seen.append(Seen(resource, next(iter(snapshots), None), refresh, description))
    return seen


def overdue_resources(actor: Actor) -> QuerySet[Resource]:
    now, limits = (
        timezone.now(),
        set(actor.project.resources.values_list("max_age_days", flat=True).distinct()),
    )
    past = (Q(max_age_days=days, checked_at__lt=now - timedelta(days=days)) for days in limits)
    return resources_for(actor).filter(Q(*past, checked_at=None, _connector=Q.OR))


def snapshots_to_forget(actor: Actor, resource: Resource) -> QuerySet[Snapshot]:
    """The actor's own, or everyone's for an admin."""
    is_admin = actor.can(Ability.ADMINISTER) and not actor.agent
    return resource.snapshots.all() if is_admin else resource.snapshots.filter(owner=actor.user)


def unused_resources(project: Project) -> QuerySet[Resource]:
    """Those that nobody has a snapshot of, and that no item refers to."""
    referred_to = Reference.objects.filter(uri=OuterRef("uri"), item__project=project)
    return project.resources.filter(~Exists(referred_to), snapshots=None)


def untracked_files(actor: Actor) -> list[str]:
    """Paths that items refer to, and that have no hash yet."""
    named = _references(actor).exclude(uri__in=actor.project.resources.values("uri"))
    found = named.order_by("uri").values_list("uri", flat=True).distinct()
    return [uri for uri in found if uris.kind_of(uri) == uris.Kind.FILE]


def dependents_of(actor: Actor, resource: Resource) -> QuerySet[Item]:
    return items_for_agent(actor).filter(references__uri=resource.uri).order_by("created_at", "id")


def _references(actor: Actor) -> QuerySet[Reference]:
    # From the reference to its item, as most items have none.
    return Reference.objects.filter(Exists(items_for_agent(actor).filter(id=OuterRef("item"))))
