"""Answers that belong to no project: health, the API's manual, and errors."""

import sys
from functools import cache

from django.db import DatabaseError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer

from core import full_disk
from core.api.problems import as_problem, problem_response
from core.errors import Invalid, NotFound, Problem, Unavailable
from core.middleware import POLICY
from core.models import Project


class ServerError(Problem):
    status = 500
    code = "server_error"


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
    hint = "If this server has a new address, add its host name to GLEANWELL_ALLOWED_HOSTS."
    return _refuse(request, Invalid(f"The request was refused. {hint}"))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _refuse(request, NotFound("There is nothing at this address."))


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if isinstance(error, OperationalError):
        return _refuse(request, as_problem(error))
    if full_disk.caused(error):
        return _refuse(request, Unavailable("The server's disk is full. Try again later.", code="disk_full"))
    return _refuse(request, ServerError("Something went wrong on the server. Its log has the details."))


def _refuse(request: HttpRequest, problem: Problem) -> HttpResponse:
    if request.path.startswith(("/api/", "/v1/")) or "text/html" not in request.headers.get("Accept", ""):
        return problem_response(problem.status, problem.code, problem.detail)
    return render(None, "problem.html", {"problem": problem}, status=problem.status)
