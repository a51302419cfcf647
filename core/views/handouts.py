"""Carries a new token, link or secret across the redirect after its form, to be shown once."""

import json
from datetime import timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import get_token
from django.utils import timezone

from core import vault
from core.models import Handout

LIFE = timedelta(minutes=10)


def hand_out(request: HttpRequest, redirect: HttpResponse, **values: Any) -> HttpResponse:
    """The page that `redirect` leads to gets the values from `take_handout`."""
    assert isinstance(redirect, HttpResponseRedirect)
    key = _key(request, redirect.url)
    encrypted = vault.seal(json.dumps(values, default=str).encode(), key)
    Handout.objects.update_or_create(
        digest=vault.digest(key),
        defaults={"encrypted_values": encrypted, "expires_at": timezone.now() + LIFE},
    )
    return redirect


def take_handout(request: HttpRequest) -> dict[str, Any]:
    """A view that shows a secret needs `never_cache`, and its template `data-secret`, or Back would show it again."""
    key = _key(request, request.path)
    handout = Handout.objects.filter(digest=vault.digest(key), expires_at__gt=timezone.now()).first()
    if request.method == "GET" and handout and handout.delete()[0]:
        return dict(json.loads(vault.unseal(handout.encrypted_values, [key])))
    return {}


def _key(request: HttpRequest, path: str) -> str:
    """Made from the browser's CSRF secret, which the server does not store."""
    get_token(request)
    return f"{request.META['CSRF_COOKIE']} {request.user.pk} {path}"
