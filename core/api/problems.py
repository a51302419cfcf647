"""Every API error as an RFC 9457 problem document."""

import logging
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import OperationalError
from django.http import JsonResponse
from rest_framework.exceptions import APIException, ValidationError

from core.errors import Problem, Unavailable

logger = logging.getLogger(__name__)

RETRY_AFTER_SECONDS = 2


def problem_response(status: int, code: str, detail: str, **more: Any) -> JsonResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": code}
    return JsonResponse(
        {**body, "detail": detail, **more},
        status=status,
        content_type="application/problem+json",
        headers=headers_for(status),
    )


def headers_for(status: int) -> dict[str, str]:
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        return {"Retry-After": str(RETRY_AFTER_SECONDS)}
    return {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}


def as_problem(error: Problem | OperationalError) -> Problem:
    if isinstance(error, Problem):
        return error
    logger.error("The database refused a request: %s", error)
    return Unavailable("The database is busy, full or down. Try again.", code="database_unavailable")


def response_to(error: Problem | OperationalError) -> JsonResponse:
    problem = as_problem(error)
    return problem_response(problem.status, problem.code, problem.detail)


def handle_exception(error: Exception, context: Any) -> JsonResponse | None:
    match error:
        case Problem() | OperationalError():
            return response_to(error)
        case ValidationError():
            return problem_response(400, "invalid", " ".join(_complaints(error.detail)), errors=error.detail)
        case APIException():
            return problem_response(error.status_code, error.default_code, str(error.detail))
        case RequestDataTooBig():
            megabytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
            return problem_response(413, "too_large", f"The body is larger than {megabytes} MiB.")
    return None


def _complaints(detail: Any, path: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _complaints(
                inner, path if name == "non_field_errors" else f"{path}.{name}".lstrip(".")
            )
    elif isinstance(detail, list):
        for number, inner in enumerate(detail):
            yield from _complaints(inner, path if isinstance(inner, str) else f"{path}[{number}]")
    else:
        yield f"{path}: {detail}" if path else str(detail)
