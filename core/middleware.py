from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_cache_control, patch_vary_headers

POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

Respond = Callable[[HttpRequest], HttpResponse]


def name_route(respond: Respond) -> Respond:
    """For the metrics and the log, which are kept outside Django."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        if request.resolver_match and (scope := request.META.get("asgi.scope")):
            scope["route"] = f"/{request.resolver_match.route}"
        return response

    return middleware


def content_security_policy(respond: Respond) -> Respond:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        response.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def keep_fragments_apart(respond: Respond) -> Respond:
    """A page and its fragments share an address, so Back could otherwise show a fragment from the cache."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        patch_vary_headers(response, ["HX-Request"])
        if "HX-Request" in request.headers:
            patch_cache_control(response, no_store=True)
        return response

    return middleware
