"""How a page says no. A refused form comes back on the page that it was sent from, with what was typed."""

import copy
import re
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import Resolver404, resolve
from django.utils.cache import add_never_cache_headers
from django.utils.datastructures import MultiValueDict

from core import vault
from core.errors import Forbidden, Problem
from core.versions import Stale

TOKEN_FIELDS = ("csrfmiddlewaretoken", "drawn")
# Names the form's page, where the Referer would name the page that asked to sign in again.
CAME_FROM = "came_from"
# In the session: a digest of the link that signed it in.
SPENT_LINK = "spent_link"
SECRET_FIELD = re.compile("password|secret|key")
# What pages put in hidden fields and buttons: ids, hashes and short codes.
NOT_TYPED = re.compile(r"[a-z_]{0,12}|\d+|[0-9a-f]{16}|[0-9a-f]{8}-[0-9a-f-]{27}.*|[a-z0-9:]{40,}", re.DOTALL)


def is_from_form(request: HttpRequest) -> bool:
    return request.method == "POST" and "csrfmiddlewaretoken" in request.POST


def has_spent_link(request: HttpRequest) -> bool:
    """Whether the request is for the one-time link by which this browser is signed in."""
    return request.user.is_authenticated and request.session.get(SPENT_LINK) == vault.digest(request.path)


def refusal(request: HttpRequest, problem: Problem) -> HttpResponse:
    if "HX-Request" in request.headers:
        # The page keeps what it shows, and displays this as a notice.
        response = HttpResponse(problem.detail, content_type="text/plain; charset=utf-8")
    else:
        response = _page_of_form(request, problem) or _problem_page(request, problem)
    response.status_code = problem.status
    if problem.retry_after:
        response["Retry-After"] = problem.retry_after
    return response


def signed_out(request: HttpRequest) -> HttpResponse:
    """For a form whose session has ended. Sending the person to sign in would lose what they typed."""
    if "HX-Request" in request.headers:
        return refusal(request, Forbidden("You are signed out. Sign in from another tab, then try again."))
    # The page may stay open on a screen that others use, so it holds no password.
    fields = {
        name: values
        for name, values in request.POST.lists()
        if name != "csrfmiddlewaretoken" and "password" not in name
    }
    fields[CAME_FROM] = [_came_from(request) or request.get_full_path()]
    context = {"fields": fields.items(), "typed": typed_in(request), "came_from": fields[CAME_FROM][0]}
    response = render(request, "core/signed_out.html", context, status=403)
    add_never_cache_headers(response)
    return response


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if has_spent_link(request):
        # The first click on Accept has signed in, which changed the token.
        return redirect(request.path)
    if not _is_from_own_page(request):
        # Another site must not get its own words into a form that is ready to send.
        request.POST = QueryDict()
        problem = Forbidden(
            "This form did not come from a page of this server, so nothing was saved. Go back, reload and try"
            " again. If the server is behind a proxy, set GLEANWELL_PUBLIC_URL to the address in your browser."
        )
        return refusal(request, problem)
    problem = Forbidden(
        "This page had expired, so nothing was saved. Check the form and send it again."
        " If this keeps happening, allow cookies for this site."
    )
    if request.user.is_authenticated:
        return refusal(request, problem)
    return _page_of_form(request, problem) or signed_out(request)


def _problem_page(request: HttpRequest, problem: Problem) -> HttpResponse:
    return render(request, "problem.html", {"problem": problem, "typed": typed_in(request)})


def _page_of_form(request: HttpRequest, problem: Problem) -> HttpResponse | None:
    """None if the person can no longer open that page."""
    if request.method != "POST" or "HX-Request" in request.headers:
        return None
    # Parsing HTML is needed only here, and its library is slow to load.
    from core.views.refilling import DrawnPage

    for address in dict.fromkeys(filter(None, [_came_from(request), request.get_full_path()])):
        if response := _draw(request, address):
            page = DrawnPage(response.content, address)
            is_stale = isinstance(problem, Stale)
            kept = page.refill(request.path, request.POST, keep_version=not is_stale)
            context = {
                "problem": problem,
                "typed": [] if kept else typed_in(request),
                "changed_to": problem.state if isinstance(problem, Stale) and kept else None,
            }
            page.add_notice(render_to_string("parts/refusal.html", context))
            response.content, response.status_code = str(page), problem.status
            add_never_cache_headers(response)
            return response
    return None


def _draw(request: HttpRequest, address: str) -> HttpResponse | None:
    """The page at `address`, as the person would get it now."""
    parts = urlsplit(address)
    try:
        match = resolve(parts.path)
    except Resolver404:
        return None
    # The API's views are no pages, and opening a sign-in link could spend it.
    if getattr(match.func, "csrf_exempt", False) or ("secret" in match.kwargs and parts.path != request.path):
        return None
    asking = copy.copy(request)
    asking.method, asking.path, asking.path_info, asking.resolver_match = "GET", parts.path, parts.path, match
    asking.GET, asking.POST = QueryDict(parts.query), QueryDict()
    asking._files = MultiValueDict()  # type: ignore[attr-defined]
    asking.META["QUERY_STRING"], query = parts.query, request.META.get("QUERY_STRING", "")
    try:
        # The two requests share META, where drawing a form notes that the CSRF cookie must be sent.
        response: HttpResponse = match.func(asking, *match.args, **match.kwargs)
    finally:
        request.META["QUERY_STRING"] = query
    is_page = response.status_code == 200 and response.get("Content-Type", "").startswith("text/html")
    return response if is_page and not response.streaming else None


def _came_from(request: HttpRequest) -> str:
    parts = urlsplit(request.POST.get(CAME_FROM) or _own_referer(request))
    address = f"{parts.path}?{parts.query}".removesuffix("?")
    return address if re.match(r"/\w", address) else ""


def _own_referer(request: HttpRequest) -> str:
    referer = request.headers.get("Referer", "")
    return referer if referer.startswith(tuple(f"{site}/" for site in _own_sites(request))) else ""


def _is_from_own_page(request: HttpRequest) -> bool:
    origin = request.headers.get("Origin")
    return origin in _own_sites(request) if origin else bool(_own_referer(request))


def _own_sites(request: HttpRequest) -> list[str]:
    return [f"{request.scheme}://{request.get_host()}", *filter(None, [settings.PUBLIC_URL])]


def typed_in(request: HttpRequest) -> list[str]:
    """The text to offer for copying when its form is gone. Without the form, only its look tells what was typed."""
    return [
        value.replace("\0", "")
        for name, values in request.POST.lists()
        if name not in (*TOKEN_FIELDS, CAME_FROM) and not SECRET_FIELD.search(name)
        for value in values
        if not NOT_TYPED.fullmatch(value)
    ]
