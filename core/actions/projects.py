"""Projects, their members and their settings."""

import re
from typing import Any

from django.db import transaction
from django.utils import timezone

from core import erasures, jobs
from core.access import REMOVED_MEMBER, Actor, get_or_refuse, require_administrator
from core.actions import accounts
from core.actions.accounts import ensure_administrator
from core.errors import Conflict, Invalid, NotFound
from core.models import AuditEvent, JoinLink, Member, Project, User
from core.roles import ABILITIES, Ability, Role
from core.versions import require_version

FIRST_PROJECT = "default"


def ensure_project(slug: str) -> tuple[Project, bool]:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", slug):
        raise Invalid("A project's name has up to 60 lower-case letters, digits, hyphens and underscores.")
    return Project.objects.get_or_create(slug=slug)


@transaction.atomic
def create_project(user: User, slug: str) -> Project:
    """A project may spend on the instance's models, so making one is the administrator's decision."""
    require_administrator(user)
    project, created = ensure_project(slug)
    if not created:
        raise Conflict(f"A project named {slug} already exists.")
    Member.objects.create(project=project, user=user, role=Role.ADMIN)
    return project


def lock_project(project: Project) -> None:
    """Orders the rest of this transaction against others that lock the project."""
    locked = Project.objects.select_for_update(no_key=True).values_list("erasures_version", flat=True)
    erasures.require_followed(project.id, locked.get(id=project.id))


def operator(slug: str = "") -> Actor:
    """Whoever runs a command on the server's machine. They act as one of the project's admins."""
    projects = list(Project.objects.filter(slug=slug) if slug else Project.objects.order_by("slug"))
    if slug and not projects:
        raise NotFound(f"There is no project named {slug}.")
    if len(projects) > 1:
        names = ", ".join(project.slug for project in projects)
        raise Invalid(f"This server has several projects ({names}). Choose one with --project.")
    project = projects[0] if projects else create_project(ensure_administrator(), FIRST_PROJECT)
    member = project.members.filter(role=Role.ADMIN).order_by("-user__is_superuser", "created_at").first()
    return Actor(project, member.user if member else ensure_administrator(), ABILITIES[Role.ADMIN])


@transaction.atomic
def change_settings(actor: Actor, version: str | None = None, **changes: Any) -> Project:
    actor.require(Ability.ADMINISTER)
    project = actor.project
    lock_project(project)
    project.refresh_from_db(fields=["auto_extract_since", "daily_token_cap"])
    if any(value != getattr(project, name) for name, value in changes.items()):
        require_version(version, project.state, "A setting of this project")
    if changes.get("auto_extract", project.auto_extract) != project.auto_extract:
        project.auto_extract_since = timezone.now() if changes["auto_extract"] else None
    project.daily_token_cap = changes.get("daily_token_cap", project.daily_token_cap)
    project.save(update_fields=["auto_extract_since", "daily_token_cap"])
    jobs.wake()
    return project


def set_auto_nominate(actor: Actor, on: bool) -> None:
    actor.require(Ability.CONTRIBUTE)
    actor.project.members.filter(user=actor.user).update(auto_nominate=on)


@transaction.atomic
def change_role(actor: Actor, member_id: Any, role: str, version: str | None = None) -> Member:
    member = _replaceable_member(actor, member_id, stays_admin=role == Role.ADMIN)
    if role != member.role:
        require_version(version, member.state, f"The role of {member.user.username}")
        member.role = role
        member.save(update_fields=["role"])
        audit(actor, "changed role", f"{member.user.username} to {role}")
    return member


@transaction.atomic
def remove_member(actor: Actor, member_id: Any, version: str | None = None) -> User:
    """Their tokens and their invitation go with the membership."""
    member = _replaceable_member(actor, member_id, stays_admin=False)
    require_version(version, member.state, f"The role of {member.user.username}")
    if member.tokens.exists():
        accounts.withdraw_invitations(member.user)
    accounts.expire_invitations(member.user)
    JoinLink.objects.filter(project=actor.project, user=member.user).delete()
    member.delete()
    audit(actor, REMOVED_MEMBER, member.user.username)
    return member.user


def audit(actor: Actor, action: str, subject: str) -> None:
    AuditEvent.objects.create(project=actor.project, user=actor.user, action=action, subject=subject)


def _replaceable_member(actor: Actor, member_id: Any, *, stays_admin: bool) -> Member:
    actor.require(Ability.ADMINISTER)
    lock_project(actor.project)
    member = get_or_refuse(actor.project.members.select_related("user"), id=member_id)
    other_admins = actor.project.members.filter(role=Role.ADMIN).exclude(id=member.id)
    if member.role == Role.ADMIN and not stays_admin and not other_admins.exists():
        raise Conflict("A project needs an admin. Make someone else one first.")
    return member
