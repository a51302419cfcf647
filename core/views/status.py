"""Answers that belong to no project: health, the API's manual, and errors."""

import re
import sys
from contextlib import suppress
from functools import cache

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db import DatabaseError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.shortcuts import render
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer

from core import full_disk
from core.access import actor_for_user
from core.api.problems import as_problem, problem_response
from core.errors import Invalid, NotFound, Problem, TooLarge, Unavailable
from core.middleware import POLICY, Respond
from core.models import Project
from core.views.refusals import refusal, typed_in


class ServerError(Problem):
    status = 500
    code = "server_error"


class WrongMethod(Problem):
    status = 405
    code = "method_not_allowed"


def health(request: HttpRequest) -> HttpResponse:
    try:
        Project.objects.exists()
    except DatabaseError:
        return problem_response(503, "database_unavailable", "The database does not answer.")
    return JsonResponse({"status": "ok"})


def openapi(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_openapi_document(), "application/json")


@cache
def _openapi_document() -> bytes:
    """Made once, as it takes long and anyone may ask for it."""
    document = SchemaGenerator().get_schema(public=True)
    return bytes(OpenApiJsonRenderer().render(document, renderer_context={}))


def api_docs(request: HttpRequest) -> HttpResponse:
    response = render(request, "core/api_docs.html")
    # Swagger UI sets styles inline.
    response["Content-Security-Policy"] = f"{POLICY}; style-src 'self' 'unsafe-inline'"
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    problem: Problem
    match exception:
        case TooManyFilesSent():
            most = settings.DATA_UPLOAD_MAX_NUMBER_FILES
            problem = TooLarge(
                f"That is more than {most} files, so none was read. Send up to {most} at a time."
            )
        case TooManyFieldsSent():
            most = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
            problem = TooLarge(
                f"That is more than {most:,} fields, so nothing was saved. Choose fewer at a time."
            )
        case RequestDataTooBig():
            most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
            problem = TooLarge(f"That is larger than {most} MiB, so nothing was saved. Send less at a time.")
        case DisallowedHost():
            hint = "If this server has a new address, add its host name to GLEANWELL_ALLOWED_HOSTS."
            return _refuse(request, Invalid(f"The request was refused. {hint}"))
        case _:
            return _refuse(request, Invalid("The request could not be read. Go back, reload and try again."))
    return refusal(request, problem) if _wants_page(request) else _refuse(request, problem)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    problem = NotFound("There is nothing at this address.")
    slug = re.match(r"/p/([\w-]+)/", request.path)
    if not (slug and _wants_page(request) and request.user.is_authenticated):
        return _refuse(request, problem)
    with suppress(NotFound):
        # The page then has the project's sidebar.
        request.actor = actor_for_user(request.user, slug[1])  # type: ignore[attr-defined]
    return refusal(request, problem)


def explain_wrong_method(respond: Respond) -> Respond:
    """Middleware. A form's address can end up in a bookmark or the history, and Django's 405 is a blank page."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        is_blank = isinstance(response, HttpResponseNotAllowed)
        if not (is_blank and request.method == "GET" and _wants_page(request)):
            return response
        problem = WrongMethod("This address is not a page that can be opened. Go back, and use its button.")
        explained = _refuse(request, problem)
        explained["Allow"] = response["Allow"]
        return explained

    return middleware


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if isinstance(error, OperationalError):
        return _refuse(request, as_problem(error))
    if full_disk.caused(error):
        return _refuse(request, Unavailable("The server's disk is full. Try again later.", code="disk_full"))
    return _refuse(request, ServerError("Something went wrong on the server. Its log has the details."))


def _wants_page(request: HttpRequest) -> bool:
    is_api = request.path.startswith(("/api/", "/v1/"))
    return not is_api and (
        "text/html" in request.headers.get("Accept", "") or "HX-Request" in request.headers
    )


def _refuse(request: HttpRequest, problem: Problem) -> HttpResponse:
    """Needs neither the database nor the session, which may be what failed."""
    if not _wants_page(request):
        return problem_response(problem.status, problem.code, problem.detail)
    if "HX-Request" in request.headers:
        return refusal(request, problem)
    # A form that passed the CSRF check has been read, and came from one of this server's pages.
    typed = typed_in(request) if getattr(request, "csrf_processing_done", False) else []
    return render(None, "problem.html", {"problem": problem, "typed": typed}, status=problem.status)
