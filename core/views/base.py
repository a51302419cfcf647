"""What every page shares: who is looking, refusals, forms and paging."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from core import erasures
from core.access import Actor, actor_for_user
from core.errors import Conflict, Invalid, Problem
from core.models import User
from core.versions import Stale
from core.views.refusals import is_from_form, refusal, signed_out

View = Callable[..., HttpResponse]

ROWS_A_PAGE = 50


class PageRequest(HttpRequest):
    user: User
    actor: Actor
    htmx: HtmxDetails


def signed_in(view: View) -> View:
    @wraps(view)
    def guarded(request: PageRequest, **arguments: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            if is_from_form(request) or (request.htmx and request.method == "POST"):
                return signed_out(request)
            if request.htmx:
                return HttpResponseClientRedirect(reverse("sign-in"))
            return redirect_to_login(request.get_full_path())
        try:
            if "\0" in "".join(request.GET.dict().values()) + "".join(request.POST.dict().values()):
                raise Invalid("The request holds a NUL character.")
            return view(request, **arguments)
        except Problem as problem:
            return refusal(request, problem)

    return guarded


def project_page(view: View) -> View:
    """A page under /p/<slug>/. It finds its Actor at `request.actor`."""

    @wraps(view)
    def inside(request: PageRequest, slug: str, **arguments: Any) -> HttpResponse:
        request.actor = actor_for_user(request.user, slug)
        with erasures.following(request.actor.project):
            return view(request, **arguments)

    return signed_in(inside)


def site_url(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"


def go_to(request: PageRequest, name: str, *arguments: Any) -> HttpResponse:
    return redirect(name, request.actor.project.slug, *arguments)


@contextmanager
def errors_on(form: BaseForm) -> Iterator[None]:
    """Shows an action's refusal on the form, which keeps what was typed."""
    try:
        yield
    except (Invalid, Conflict) as problem:
        form.add_error(None, problem.detail)
        if isinstance(problem, Stale):
            # parts/fields.html shows the new state, so that saving again is a knowing choice.
            form.changed_to = problem.state  # type: ignore[attr-defined]


def version_seen(request: HttpRequest, row: object = "") -> str:
    """What the form's `{% first_version %}` or `{% version %}` tag named. A form with neither is always stale."""
    return request.POST.get(f"first_version{row}") or request.POST.get(f"version{row}", "")


@dataclass(frozen=True)
class Page:
    rows: Sequence[Any]
    previous: int | None
    next: int | None


def page_of(request: HttpRequest, rows: QuerySet, size: int = ROWS_A_PAGE) -> Page:
    return page_from(request, lambda start, end: list(rows[start:end]), size)


def page_number(request: HttpRequest) -> int:
    asked = request.GET.get("page", "")
    return max(1, int(asked)) if asked.isdecimal() and len(asked) < 9 else 1


def page_from(request: HttpRequest, fetch: Callable[[int, int], list[Any]], size: int = ROWS_A_PAGE) -> Page:
    """Fetches one extra row instead of counting them all."""
    number = page_number(request)
    found = fetch((number - 1) * size, number * size + 1)
    return Page(found[:size], number - 1 or None, number + 1 if len(found) > size else None)
