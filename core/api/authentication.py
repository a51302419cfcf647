import re
from dataclasses import replace

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from core import local_server
from core.access import Actor, actor_for_token, is_local_key
from core.actions.projects import operator
from core.errors import Invalid
from core.models import User

AGENT_HEADER = "Gleanwell-Agent"


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Actor] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        secret = secret.strip()
        if secret.startswith(local_server.KEY_PREFIX) and is_local_key(secret):
            actor: Actor | None = operator(request.headers.get(local_server.PROJECT_HEADER, ""))
        else:
            actor = actor_for_token(secret)
        if not actor:
            raise AuthenticationFailed("The token is unknown or was revoked.")
        if agent := request.headers.get(AGENT_HEADER, ""):
            if not re.fullmatch(r"[\w.-]{1,60}", agent, re.ASCII):
                raise Invalid(f"{AGENT_HEADER} takes up to 60 letters, digits, dots and hyphens.")
            actor = replace(actor, agent=agent)
        return actor.user, actor

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
