"""People and their sign-in links."""

import secrets
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from core import local_server, vault
from core.clock import trusted_now
from core.errors import Conflict, Invalid, NotFound
from core.locks import take_turn
from core.models import SignInLink, User

ADMINISTRATOR_NAME = "admin"
LONGEST_NAME = 150
LINK_LIFE = timedelta(days=1)
INVITATION_LIFE = timedelta(days=7)


def find_user(name: str) -> User | None:
    """In any case. Where stored names differ only by case, each answers only to its own spelling."""
    if len(name) > LONGEST_NAME or "\0" in name:
        return None
    if user := User.objects.filter(username=name).first():
        return user
    # Compared here, as SQLite knows the cases of ASCII letters alone.
    as_long = User.objects.alias(length=Length("username")).filter(length=len(name))
    alike = [
        stored for stored in as_long.values_list("username", flat=True) if stored.lower() == name.lower()
    ]
    if len(alike) > 1:
        raise Conflict("Several accounts have that name in different capitals. Type it exactly.")
    return User.objects.get(username=alike[0]) if alike else None


def get_user(name: str) -> User:
    if user := find_user(name):
        return user
    raise NotFound("There is no such user.")


@transaction.atomic
def ensure_user(name: str, *, named_by_invitation: bool = False) -> tuple[User, bool]:
    # The unique index would let Rob and rob be made at once.
    take_turn("gleanwell user names")
    # As the sign-in form does to what is typed.
    name = name if find_user(name) else User.normalize_username(name)
    if user := find_user(name):
        return user, False
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError:
        raise Invalid(
            f"A user name has up to {LONGEST_NAME} letters, digits and @ . + - _ characters."
        ) from None
    details = {"password": make_password(None), "named_by_invitation": named_by_invitation}
    return User.objects.get_or_create(username=name, defaults=details)


def ensure_administrator() -> User:
    if administrator := User.objects.filter(is_superuser=True).order_by("id").first():
        return administrator
    administrator, _ = ensure_user(ADMINISTRATOR_NAME)
    if administrator.last_login:
        raise Conflict("The instance has no administrator. Run `gleanwell manage createsuperuser`.")
    # A project's admin may have invited someone under that name.
    withdraw_invitations(administrator)
    administrator.is_superuser, administrator.named_by_invitation = True, False
    administrator.save(update_fields=["is_superuser", "named_by_invitation"])
    return administrator


def has_way_in(user: User) -> bool:
    """Without a one-time link."""
    has_password = settings.PASSWORD_SIGN_IN and user.has_usable_password()
    return has_password or bool(settings.OIDC_ISSUER and user.sign_ons.exists())


def create_sign_in_link(user: User, *, invitation: bool = False, site: str = "") -> str:
    secret = secrets.token_urlsafe(32)
    # An expired invitation still shows that nobody has taken its account.
    SignInLink.objects.filter(expires_at__lt=trusted_now(), is_invitation=False).delete()
    if invitation:
        withdraw_invitations(user)
    SignInLink.objects.create(
        user=user,
        digest=vault.digest(secret),
        is_invitation=invitation,
        expires_at=timezone.now() + (INVITATION_LIFE if invitation else LINK_LIFE),
    )
    server = local_server.find()
    return f"{settings.PUBLIC_URL or site or (server.url if server else '')}/sign-in/{secret}"


def find_sign_in_link(secret: str) -> SignInLink:
    if link := _live_links().filter(digest=vault.digest(secret)).first():
        return link
    raise _spent()


def spend_sign_in_link(link_id: UUID | str) -> User:
    """Of two who try at once, one deletes it."""
    if (link := _live_links().filter(id=link_id).first()) and link.delete()[0]:
        withdraw_invitations(link.user)
        return link.user
    raise _spent()


def withdraw_invitations(user: User) -> None:
    """Whoever made one has seen it, and could use it."""
    _invitations_to(user).delete()


def expire_invitations(user: User) -> None:
    """Their rows stay, to show that nobody has taken the account, so that its name can be invited again."""
    _invitations_to(user).update(expires_at=F("created_at"))


def is_only_invited(user: User) -> bool:
    """An invitation made the account, and nobody has come into it."""
    return user.is_active and not user.last_login and _invitations_to(user).exists()


def is_kept_for_address(user: User) -> bool:
    """Signing on names accounts by verified addresses, so no project's admin may take such a name by invitation."""
    return bool(settings.OIDC_ISSUER) and "@" in user.username


def forget_expired_sessions() -> None:
    Session.objects.filter(expire_date__lt=trusted_now()).delete()


def _invitations_to(user: User) -> QuerySet[SignInLink]:
    return SignInLink.objects.filter(user=user, is_invitation=True)


def _live_links() -> QuerySet[SignInLink]:
    return SignInLink.objects.filter(expires_at__gt=timezone.now(), user__is_active=True).select_related(
        "user"
    )


def _spent() -> NotFound:
    return NotFound(
        "This sign-in link was already used, or has expired. For a new one, run `gleanwell link` on the"
        " server's machine, or ask a project's admin to invite you again."
    )
