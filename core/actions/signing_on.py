"""Which account belongs to someone whom the provider has identified.

Only the provider's issuer and subject find an account that is in use. A name or an email address never does.
"""

from typing import Any

from django.conf import settings
from django.db import transaction

from core.actions import accounts
from core.errors import Conflict, Forbidden
from core.models import AuditEvent, Member, Project, SignOn, User

Claims = dict[str, Any]

GOOGLE = "accounts.google.com"
_ASK = "Ask a project's admin for an invitation."


@transaction.atomic
def sign_on(claims: Claims) -> User:
    if known := SignOn.objects.filter(**_identity(claims)).select_related("user").first():
        if not known.user.is_active:
            raise Forbidden("Your account here is switched off.")
        return known.user
    # An admin adds members by name, so a name that anyone could choose would let them wait for another's place.
    user, is_new = accounts.ensure_user(_admitted_address(claims))
    if not (is_new or accounts.is_only_invited(user)):
        raise Conflict(
            f"An account named {user.username} exists, and is not linked to this sign-on. If it is yours,"
            " sign in to it another way and link it under Account.",
            code="name_taken",
        )
    link_account(user, claims)
    roles = dict(settings.OIDC_JOIN)
    for project in Project.objects.filter(slug__in=roles).exclude(members__user=user):
        role = roles[project.slug]
        Member.objects.create(project=project, user=user, role=role)
        AuditEvent.objects.create(
            project=project, user=user, action="joined by sign-on", subject=f"{user.username} as {role}"
        )
    return user


@transaction.atomic
def accept_invitation(invitation_id: str, claims: Claims) -> User:
    """A refusal leaves the invitation unspent."""
    user = accounts.spend_sign_in_link(invitation_id)
    if accounts.is_kept_for_address(user) and _verified_address(claims) != user.username.lower():
        raise Forbidden(
            f"This invitation is for {user.username}, and the provider has not verified that address as yours."
            " Ask for an invitation under a name with no @."
        )
    link_account(user, claims)
    return user


@transaction.atomic
def link_account(user: User, claims: Claims) -> None:
    """In place of whoever it was linked to."""
    user.sign_ons.filter(issuer=claims["iss"]).delete()
    link, _ = SignOn.objects.get_or_create(**_identity(claims), defaults={"user": user})
    if link.user != user:
        raise Conflict(
            f"This sign-on already belongs to the account {link.user.username}."
            " A project's admin can add that account as a member.",
            code="already_linked",
        )
    accounts.withdraw_invitations(user)
    if _verified_address(claims) == user.username.lower():
        User.objects.filter(id=user.id).update(named_by_invitation=False)


def unlink_account(user: User) -> None:
    if not (settings.PASSWORD_SIGN_IN and user.has_usable_password()):
        raise Conflict("You have no other way to sign in, so the link stays.")
    user.sign_ons.all().delete()


def _identity(claims: Claims) -> dict[str, str]:
    return {"issuer": claims["iss"], "subject": str(claims["sub"])}


def _verified_address(claims: Claims) -> str:
    address = str(claims.get("email") or "")
    # Outside ASCII, two addresses can look the same, or become the same in lower case.
    if "@" not in address or not address.isascii():
        return ""
    # Entra ID has a claim of its own, and some providers send the word.
    if claims.get("email_verified", claims.get("xms_edov")) not in (True, "true", "1"):
        return ""
    if claims["iss"].removeprefix("https://") == GOOGLE and not _google_manages(address, claims):
        return ""
    return address.lower()


def _google_manages(address: str, claims: Claims) -> bool:
    """A personal Google account can carry a company's address, and keeps it after its owner has left."""
    domain, organisation = address.lower().rpartition("@")[2], str(claims.get("hd") or "").lower()
    return domain in ("gmail.com", "googlemail.com", organisation) or organisation in _listed_domains()


def _listed_domains() -> set[str]:
    return {domain.lower() for domain in settings.OIDC_DOMAINS or ["*"]}


def _admitted_address(claims: Claims) -> str:
    if not (address := _verified_address(claims)):
        raise Forbidden(
            f"You have no account here, and the provider has not verified your email address. {_ASK}"
        )
    if not _listed_domains() & {"*", address.rpartition("@")[2]}:
        raise Forbidden(f"{address} has no account here. {_ASK}")
    return address
