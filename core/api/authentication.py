import re
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import unquote

from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from core import local_server
from core.access import Actor, actor_for_token, is_local_key
from core.actions.projects import operator
from core.api.rates import count_request
from core.errors import Invalid, Unauthenticated
from core.marks import AGENT_HEADER
from core.models import User


def bearer_token(headers: Mapping[str, str]) -> str:
    """Empty if there is none."""
    # OTEL_EXPORTER_OTLP_HEADERS spells the space as %20, and Claude Code sends it undecoded.
    scheme, _, secret = unquote(headers.get("Authorization", "")).partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def require_actor(headers: Mapping[str, str]) -> Actor:
    if not (secret := bearer_token(headers)):
        raise Unauthenticated("Send the header Authorization: Bearer TOKEN.")
    if secret.startswith(local_server.KEY_PREFIX) and is_local_key(secret):
        actor: Actor | None = operator(headers.get(local_server.PROJECT_HEADER, ""))
    else:
        actor = actor_for_token(secret)
    if not actor:
        raise Unauthenticated("The token is unknown or was revoked.", code="authentication_failed")
    count_request(actor.token.id if actor.token else actor.project.id)
    if agent := headers.get(AGENT_HEADER, ""):
        if not re.fullmatch(r"[\w.-]{1,60}", agent, re.ASCII):
            raise Invalid(f"{AGENT_HEADER} takes up to 60 letters, digits, dots and hyphens.")
        return replace(actor, agent=agent)
    return actor


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Actor]:
        actor = require_actor(request.headers)
        return actor.user, actor
