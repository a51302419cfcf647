"""Who is asking, in which project, and what they may do there."""

import hmac
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db import DataError
from django.db.models import Model, QuerySet
from django.utils import timezone
from django.utils.text import get_text_list

from core import local_server, vault
from core.errors import Forbidden, NotFound
from core.models import Member, Project, Token, User
from core.roles import ABILITIES, Ability, Role, roles_that_can

M = TypeVar("M", bound=Model)

# Noting every use of a token would turn each read into a write.
USE_PRECISION = timedelta(minutes=10)
REMOVED_MEMBER = "removed member"


@dataclass(frozen=True)
class Actor:
    project: Project
    user: User
    abilities: Ability
    token: Token | None = None
    # The name of the agent that is acting for the user, if one is.
    agent: str = ""

    def can(self, ability: Ability) -> bool:
        return ability in self.abilities

    def require(self, ability: Ability) -> None:
        if not self.can(ability):
            yours = f", and yours is {self.role}" if self.role else ""
            raise Forbidden(
                f"This needs the role {get_text_list([*roles_that_can(ability)])}{yours}. "
                "Ask someone with that role, or ask an admin of the project for it."
            )

    @property
    def role(self) -> str:
        return next((role for role, abilities in ABILITIES.items() if abilities == self.abilities), "")

    @property
    def may(self) -> dict[str, bool]:
        """For templates: `actor.may.review`."""
        return {str(ability.name).lower(): self.can(ability) for ability in Ability}

    @property
    def owner(self) -> User | None:
        """Who owns the traces that this actor sends: nobody, for an ingest token."""
        return self.user if self.can(Ability.CONTRIBUTE) else None


def require_administrator(user: User) -> None:
    if not user.is_superuser:
        raise Forbidden("Only the instance's administrator can do this.")


def projects_of(user: User) -> QuerySet[Project]:
    projects = Project.objects.order_by("slug")
    return projects if user.is_superuser else projects.filter(members__user=user)


def actor_for_user(user: User, slug: str) -> Actor:
    if user.is_superuser:
        return Actor(get_or_refuse(Project.objects.all(), slug=slug), user, ABILITIES[Role.ADMIN])
    member = Member.objects.select_related("project").filter(user=user, project__slug=slug).first()
    if not member:
        raise NotFound("There is no such project.")
    return Actor(member.project, user, ABILITIES[member.role])


def actor_for_token(secret: str) -> Actor | None:
    live = Token.objects.filter(revoked_at=None, member__user__is_active=True)
    try:
        token = live.select_related("member__project", "member__user").get(digest=vault.digest(secret))
    except Token.DoesNotExist:
        return None
    now = timezone.now()
    if not token.used_at or now - token.used_at > USE_PRECISION:
        Token.objects.filter(id=token.id).update(used_at=now)
    return _actor_with(token)


def actor_for_revoked_token(secret: str) -> Actor | None:
    """Only to tell its project that the token is still in use."""
    token = Token.objects.filter(digest=vault.digest(secret), revoked_at__isnull=False).first()
    return _actor_with(token) if token else None


def _actor_with(token: Token) -> Actor:
    member = token.member
    return Actor(member.project, member.user, ABILITIES[token.role] & ABILITIES[member.role], token)


def is_local_key(secret: str) -> bool:
    server = local_server.find()
    return server is not None and hmac.compare_digest(vault.digest(secret), vault.digest(server.key))


def people_in(project: Project) -> QuerySet[Member]:
    return project.members.exclude(role=Role.INGEST)


def former_members(project: Project) -> QuerySet[User]:
    removed = project.audit_events.filter(action=REMOVED_MEMBER).values("subject")
    return (
        User.objects.filter(username__in=removed).exclude(memberships__project=project).order_by("username")
    )


def get_or_refuse(rows: QuerySet[M], **lookup: Any) -> M:
    """What the caller may not see is refused exactly like what does not exist."""
    try:
        return rows.get(**lookup)
    except (rows.model.DoesNotExist, ValidationError, ValueError, DataError):  # type: ignore[attr-defined]
        name = rows.model._meta.verbose_name
        raise NotFound(
            f"There is no such {name}. It may have been removed, or be private to someone else."
        ) from None


def nominates_automatically(project: Project, owner_id: int | None) -> bool:
    """Nomination shows an owner's words to reviewers, so it takes their consent unless nobody else is there."""
    if owner_id is None:
        return True
    consent = dict(people_in(project).values_list("user_id", "auto_nominate"))
    return consent.get(owner_id, False) or consent.keys() == {owner_id}
