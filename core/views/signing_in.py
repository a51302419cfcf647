"""The ways in: a password, a one-time link, and single sign-on. Also the page where people manage theirs."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import wraps
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from core import vault
from core.actions import accounts, signing_on
from core.attempts import Attempt, remember_browser
from core.errors import Conflict, Forbidden, NotFound, Problem
from core.models import User
from core.submissions import Sending
from core.views.base import PageRequest, View, signed_in
from core.views.refusals import SPENT_LINK, has_spent_link, refusal

# A link is how a forgotten password is replaced, so its session need not know the old one.
CAME_BY_LINK = "came_by_link"
# What the person went to the provider for.
ERRAND = "sign_on_errand"
# Someone whom the provider has since shut out is let in no longer than this. As a number of seconds,
# Django would count it from the session's latest change.
SIGN_ON_LIFE = timedelta(hours=12)


def door(view: Callable[..., HttpResponse]) -> View:
    """A page for people who may not be signed in."""

    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except Problem as problem:
            return refusal(request, problem)

    return guarded


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That name and password do not match. Check both and try again."
    }

    def clean_username(self) -> str:
        return _stored_name(self.cleaned_data["username"])


@door
def sign_in(request: HttpRequest) -> HttpResponse:
    form = SignInForm(request, request.POST or None)
    if form.is_bound:
        _require_passwords()
        typed = form.fields["username"].to_python(form["username"].data) or ""
        attempt = Attempt(request, "password", _stored_name(typed))
        if form.is_valid():
            attempt.succeeded()
            login(request, form.get_user())
            return remember_browser(request, redirect(_next_page(request)))
    return _show(request, "core/sign_in.html", form=form, next=_next_page(request))


@door
def sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    if has_spent_link(request):
        user = cast(User, request.user)
        return redirect("password" if user.named_by_invitation and not accounts.has_way_in(user) else "home")
    if request.method == "GET" and (reply := _open_once(request)):
        return reply
    try:
        link = accounts.find_sign_in_link(secret)
    except NotFound:
        # A good link is too long to guess, and is the way in for whoever another's guesses have shut out.
        Attempt(request, "link")
        raise
    needs_provider = accounts.is_kept_for_address(link.user) or not settings.PASSWORD_SIGN_IN
    if request.method != ("POST" if link.is_invitation else "GET"):
        return _show(request, "core/invitation.html", link=link, needs_provider=needs_provider)
    if link.is_invitation and (request.POST.get("sign_on") or needs_provider):
        return _go_to_provider(request, invitation=str(link.id))
    login(request, accounts.spend_sign_in_link(link.id))
    request.session[SPENT_LINK] = vault.digest(request.path)
    request.session[CAME_BY_LINK] = settings.PASSWORD_SIGN_IN
    return remember_browser(request, redirect("password" if link.is_invitation else "home"))


@require_POST
@door
def sign_on(request: HttpRequest) -> HttpResponse:
    return _go_to_provider(request, next=_next_page(request))


@require_GET
@door
def sign_on_callback(request: HttpRequest) -> HttpResponse:
    _require_provider()
    from core import oidc

    claims = oidc.claims_from(request)
    errand = request.session.pop(ERRAND, {})
    if "link" in errand:
        if not request.user.is_authenticated or request.user.pk != errand["link"]:
            raise Forbidden("You are no longer signed in to the account that you were linking.")
        signing_on.link_account(request.user, claims)
        messages.success(request, f"You can now sign in with {settings.OIDC_NAME}.")
        return redirect("password")
    invitation = errand.get("invitation")
    login(
        request,
        signing_on.accept_invitation(invitation, claims) if invitation else signing_on.sign_on(claims),
    )
    request.session.set_expiry(SIGN_ON_LIFE)
    return redirect(errand.get("next", "home"))


@require_POST
@signed_in
def link_account(request: PageRequest) -> HttpResponse:
    if not request.POST.get("unlink"):
        return _go_to_provider(request, link=request.user.pk)
    signing_on.unlink_account(request.user)
    messages.success(request, "Unlinked.")
    return redirect("password")


@signed_in
def account(request: PageRequest) -> HttpResponse:
    came_by_link = request.session.get(CAME_BY_LINK)
    form = (SetPasswordForm if came_by_link else PasswordChangeForm)(request.user, request.POST or None)
    form.fields["new_password1"].help_text = "At least 10 characters."
    form.fields["new_password2"].help_text = ""
    may_set = came_by_link or request.user.has_usable_password()
    if form.is_bound:
        _require_passwords()
        if not may_set:
            raise Forbidden("Setting a first password takes a link from `gleanwell link`.")
        attempt = Attempt(request, "password change", request.user.username)
        if "old_password" not in form.errors:
            attempt.succeeded()
        if form.is_valid():
            update_session_auth_hash(request, form.save())
            accounts.withdraw_invitations(request.user)
            request.session.pop(CAME_BY_LINK, None)
            messages.success(request, "Password saved.")
            return redirect("home")
    offered = form if may_set else None
    return _show(request, "core/password.html", form=offered, is_linked=request.user.sign_ons.exists())


def _open_once(request: HttpRequest) -> HttpResponse | None:
    """A double click opens a link twice, and the browser drops the first reply. A cookie tells who asks again."""
    if "CSRF_COOKIE" in request.META:
        return Sending(request, request.path).start()
    # Browsers send this header with each page that they open.
    if "Upgrade-Insecure-Requests" in request.headers and "again" not in request.GET:
        get_token(request)
        return redirect(f"{request.path}?again")
    return None


def _go_to_provider(request: HttpRequest, **errand: Any) -> HttpResponse:
    _require_provider()
    from core import oidc

    request.session[ERRAND] = errand
    url = oidc.authorization_url(request)
    # Not a redirect: browsers hold every redirect after a form to the form-action of the page's policy.
    response = _show(request, "core/to_provider.html", url=url)
    response["Refresh"] = f"0; url={url}"
    return response


def _show(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    ways = {"provider": settings.OIDC_ISSUER and settings.OIDC_NAME, "passwords": settings.PASSWORD_SIGN_IN}
    return render(request, template, context | ways)


def _stored_name(typed: str) -> str:
    with suppress(Conflict):
        if user := accounts.find_user(typed):
            return user.username
    return typed


def _next_page(request: HttpRequest) -> str:
    asked = request.POST.get("next") or request.GET.get("next", "")
    return (
        asked if asked.startswith("/") and url_has_allowed_host_and_scheme(asked, None) else reverse("home")
    )


def _require_passwords() -> None:
    if not settings.PASSWORD_SIGN_IN:
        raise Forbidden(f"Passwords are switched off here. Sign in with {settings.OIDC_NAME}.")


def _require_provider() -> None:
    if not settings.OIDC_ISSUER:
        raise NotFound("Single sign-on is not set up on this server.")
