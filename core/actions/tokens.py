"""API tokens. Only a hash is kept, so each is shown once."""

import secrets
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core import vault
from core.access import Actor, get_or_refuse
from core.actions.accounts import ensure_user
from core.actions.projects import ensure_project
from core.errors import Conflict, Invalid
from core.models import Member, Token
from core.roles import ABILITIES, Ability, Role

PREFIX = "gw_"


def create_token(actor: Actor, name: str, role: str) -> str:
    actor.require(ABILITIES[role])
    # The instance's administrator may enter any project, and joins it by taking a token.
    member, _ = Member.objects.get_or_create(
        project=actor.project, user=actor.user, defaults={"role": actor.role}
    )
    return _issue(member, name, role)


@transaction.atomic
def grant_token(slug: str, username: str, role: str) -> str:
    """For the server's operator. A member's role grows to cover the token, and never shrinks."""
    if role not in Role.values:
        raise Invalid(f"The role must be one of: {', '.join(Role.values)}.")
    project, _ = ensure_project(slug)
    user, _ = ensure_user(username)
    if user.named_by_invitation and not project.members.filter(user=user).exists():
        raise Conflict(
            f"The name {user.username} comes from an invitation, so the account may be someone else's."
            f" Choose another name, or invite that account to {slug} under Settings → Members first."
        )
    member, _ = Member.objects.get_or_create(project=project, user=user, defaults={"role": role})
    needed = ABILITIES[member.role] | ABILITIES[role]
    member.role = next(name for name, abilities in ABILITIES.items() if needed in abilities)
    member.save(update_fields=["role"])
    return _issue(member, "command line", role)


def tokens_for(actor: Actor) -> QuerySet[Token]:
    tokens = Token.objects.filter(member__project=actor.project).select_related("member__user")
    return tokens if actor.can(Ability.ADMINISTER) else tokens.filter(member__user=actor.user)


def revoke_token(actor: Actor, token_id: Any) -> None:
    token = get_or_refuse(tokens_for(actor), id=token_id)
    actor.require(ABILITIES[token.role] & ABILITIES[token.member.role])
    Token.objects.filter(id=token.id, revoked_at=None).update(revoked_at=timezone.now())


def _issue(member: Member, name: str, role: str) -> str:
    secret = PREFIX + secrets.token_hex(24)
    Token.objects.create(member=member, name=name, role=role, digest=vault.digest(secret), ending=secret[-4:])
    return secret
