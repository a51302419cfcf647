from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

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
