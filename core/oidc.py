"""The conversation with an OpenID Connect provider, which django-allauth holds.

It is installed and imported only when a provider is set. It says who someone is there, and
`core.actions.signing_on` decides who that makes them here.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from requests import RequestException

from core.errors import Forbidden, Invalid, Unavailable

logger = logging.getLogger(__name__)

PROVIDER_ID = "oidc"
# Only the code is logged, as the rest of a reply may repeat a secret.
_OAUTH_ERROR = re.compile(r"\b(invalid|unauthorized|unsupported)_[a-z_]{1,20}\b|Invalid id_token")


class _Identified(Exception):
    """Ends allauth's callback before it would look for an account in tables of its own."""

    def __init__(self, claims: dict[str, Any]) -> None:
        self.claims = claims


class _Client(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_provider(self) -> "_Provider":
        app = SocialApp(
            provider=_Provider.id,
            provider_id=PROVIDER_ID,
            client_id=settings.OIDC_CLIENT_ID,
            secret=settings.OIDC_CLIENT_SECRET,
            settings={"server_url": settings.OIDC_ISSUER, "oauth_pkce_enabled": True},
        )
        return _Provider(self.request, app)

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return request.build_absolute_uri(reverse("sign-on-callback"))

    def complete_login(self, *arguments: Any, **options: Any) -> NoReturn:
        told = super().complete_login(*arguments, **options).account.extra_data
        if told["userinfo"]["sub"] != told["id_token"]["sub"]:
            raise _refused()
        raise _Identified(told["userinfo"] | told["id_token"])


class _Provider(OpenIDConnectProvider):  # type: ignore[misc]
    oauth2_adapter_class = _Client


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def on_authentication_error(
        self,
        request: HttpRequest,
        provider: Any,
        error: Any = None,
        exception: Any = None,
        extra_context: Any = None,
    ) -> NoReturn:
        if isinstance(exception, RequestException):
            raise exception
        if request.GET.get("error") == _Client.login_cancelled_error:
            raise Forbidden(
                "Signing on was cancelled, or the provider did not allow it.", code="sign_on_denied"
            )
        if "state" not in extra_context:
            raise Invalid(
                "This sign-on has expired, or was started in another browser. Start again.",
                code="sign_on_expired",
            )
        said = _OAUTH_ERROR.search(f"{request.GET.get('error')} {exception}")
        logger.warning(
            "The sign-on provider refused: %s", said[0] if said else "no known code", exc_info=exception
        )
        raise _refused()


def authorization_url(request: HttpRequest) -> str:
    with _asking():
        return str(_Client(request, PROVIDER_ID).get_provider().redirect(request, AuthProcess.LOGIN).url)


def claims_from(request: HttpRequest) -> dict[str, Any]:
    """What the provider says of whoever it has sent back."""
    try:
        with _asking():
            OAuth2CallbackView.adapter_view(_Client(request, PROVIDER_ID))(request)
    except _Identified as person:
        return person.claims
    raise _refused()


@contextmanager
def _asking() -> Iterator[None]:
    try:
        yield
    # The last two are from a reply that lacks what OpenID Connect requires.
    except (RequestException, KeyError, AttributeError) as error:
        logger.warning("The sign-on provider did not answer as it should: %s", error)
        raise Unavailable(
            "The sign-on provider is not answering. Try again in a moment. If this lasts, the server's"
            " administrator can check it with `gleanwell doctor`, and let you in with `gleanwell link`.",
            code="sign_on_unavailable",
        ) from None


def _refused() -> Forbidden:
    return Forbidden(
        "The sign-on provider did not confirm who you are. If it happens again, the server's administrator"
        " should check the client id, the client secret and the redirect URI.",
        code="sign_on_refused",
    )
