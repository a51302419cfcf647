"""Adding people to a project. Any project's admin can make up a user name, so a name alone admits nobody."""

import secrets
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core import vault
from core.access import Actor, former_members, get_or_refuse
from core.actions import accounts
from core.actions.projects import audit, change_role, lock_project
from core.errors import Conflict, Forbidden, NotFound
from core.models import AuditEvent, JoinLink, Member, User
from core.roles import Ability


@dataclass(frozen=True)
class Invitation:
    name: str
    role: str
    # Empty where the sign-on provider vouches for the name, and the account is a member at once.
    link: str = ""
    # The link then signs nobody in.
    is_for_existing_account: bool = False


@transaction.atomic
def add_member(actor: Actor, name: str, role: str, site: str) -> Invitation:
    actor.require(Ability.ADMINISTER)
    lock_project(actor.project)
    user, is_new = accounts.ensure_user(name, named_by_invitation=True)
    member = actor.project.members.filter(user=user).first()
    may_sign_in = is_new or _may_hand_over(actor, user)
    if member and not may_sign_in:
        raise Conflict(
            f"{user.username} is already a member, so nothing was changed. Change their role in the list below."
            f" If they cannot sign in, `gleanwell link --user {user.username}` on the server's machine prints a link."
        )
    if not (may_sign_in or _is_vouched_for(user)):
        audit(actor, "invited", f"{user.username} as {role}")
        return Invitation(user.username, role, _create_join_link(actor, user, role, site), True)
    if member:
        change_role(actor, member.id, role)
    else:
        Member.objects.create(project=actor.project, user=user, role=role)
    audit(actor, "invited again" if member else "added member", f"{user.username} as {role}")
    link = accounts.create_sign_in_link(user, invitation=True, site=site) if may_sign_in else ""
    return Invitation(user.username, role, link)


def open_join_links(actor: Actor) -> QuerySet[JoinLink]:
    actor.require(Ability.ADMINISTER)
    links = JoinLink.objects.filter(project=actor.project, expires_at__gt=timezone.now())
    return links.select_related("user").order_by("user__username")


@transaction.atomic
def withdraw_join_link(actor: Actor, link_id: Any) -> User:
    link = get_or_refuse(open_join_links(actor), id=link_id)
    link.delete()
    audit(actor, "withdrew the invitation of", link.user.username)
    return link.user


def find_join_link(user: User, secret: str) -> JoinLink:
    live = JoinLink.objects.filter(expires_at__gt=timezone.now()).select_related("project", "user")
    if not (link := live.filter(digest=vault.digest(secret)).first()):
        raise NotFound("This invitation was already used, or has expired. Ask whoever sent it for another.")
    if link.user != user:
        raise Forbidden(
            f"This invitation is for the account {link.user.username}, and you are signed in as {user.username}."
            " If that account is not yours, ask to be invited under another name."
        )
    return link


@transaction.atomic
def join(link: JoinLink) -> None:
    if link.delete()[0]:
        # Whoever made an invitation to this account would otherwise get into this project too.
        accounts.withdraw_invitations(link.user)
        member, _ = Member.objects.get_or_create(
            project=link.project, user=link.user, defaults={"role": link.role}
        )
        subject = f"{link.user.username} as {member.role}"
        AuditEvent.objects.create(project=link.project, user=link.user, action="joined", subject=subject)


def _may_hand_over(actor: Actor, user: User) -> bool:
    """A link that signs in must not give away an account that someone can enter, or that is another project's."""
    if user.is_superuser or user.memberships.exclude(project=actor.project).exists():
        return False
    if not user.last_login:
        # With a token, the server's operator has given the name to somebody.
        return accounts.is_only_invited(user) and not user.memberships.filter(tokens__isnull=False).exists()
    is_ours = user.memberships.exists() or former_members(actor.project).filter(id=user.id).exists()
    return is_ours and user.is_active and user.named_by_invitation and not accounts.has_way_in(user)


def _is_vouched_for(user: User) -> bool:
    return accounts.is_kept_for_address(user) and not user.named_by_invitation


def _create_join_link(actor: Actor, user: User, role: str, site: str) -> str:
    secret, expires_at = secrets.token_urlsafe(32), timezone.now() + accounts.INVITATION_LIFE
    JoinLink.objects.filter(project=actor.project, user=user).delete()
    JoinLink.objects.create(
        project=actor.project, user=user, role=role, digest=vault.digest(secret), expires_at=expires_at
    )
    return f"{site}/join/{secret}"
