"""Requests that schemathesis makes from the OpenAPI document, aimed at real objects."""

import re
from collections import defaultdict
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import schemathesis
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections
from django.urls import resolve
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.access.judging import undone
from tests.effort import EFFORT
from tests.routes import calls

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
# Only the instance's administrator can give the server an address to call, so the requests are others'.
SENDERS = "admin", "reviewer", "owner"


@pytest.fixture
def schema():
    """Served in this process, on the test's own connection, which a request must then leave open."""
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield schemathesis.openapi.from_wsgi("/api/openapi.json", WSGIHandler())
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


@pytest.mark.slow
def test_no_generated_request_gets_a_server_error_or_a_reply_that_the_document_lacks(stage, schema):
    known = defaultdict(list)
    for call in calls(stage):
        known[call.method, call.template].append(call)
    faults, statuses = {}, defaultdict(set)

    def send(case, call):
        match = resolve(urlsplit(call.path).path)
        case.path_parameters = {name: str(value) for name, value in match.kwargs.items()}
        sender = next((name for name in SENDERS if name in call.allowed), "admin")
        with undone():
            response = case.call(headers={"Authorization": f"Bearer {stage.people[sender].token}"})
        statuses[case.operation.label].add(response.status_code)
        try:
            case.validate_response(response, checks=CHECKS)
        except BaseExceptionGroup as failures:
            said = f"{response.status_code} {failures.exceptions[0]!s:.400}"
            faults.setdefault(case.operation.label, f"{said}\nquery {case.query!r}, body {case.body!r:.400}")

    for operation in (result.ok() for result in schema.get_all_operations()):
        real = known[operation.method.upper(), operation.path]
        for call in real:
            body = {} if call.body is None else {"body": call.body, "media_type": "application/json"}
            send(operation.Case(query=call.query, **body), call)
        if real and (operation.body or operation.query):
            explore(operation, real, send)
    if faults:
        pytest.fail("\n\n".join(f"{label}: {fault}" for label, fault in faults.items()), pytrace=False)
    never_done = {label for label, seen in statuses.items() if min(seen) >= 300}
    assert never_done == {"PATCH /api/v1/commons"}


def explore(operation, real, send):
    """Half of the bodies are laid over one that works, as ids cannot be guessed."""
    for mode in schemathesis.GenerationMode:

        @settings(
            max_examples=3 * EFFORT,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode), st.sampled_from(real), st.booleans())
        def attempt(case, call, is_laid_over):
            if is_laid_over and isinstance(case.body, dict) and isinstance(call.body, dict):
                ids = {name: value for name, value in call.body.items() if re.search("ids?$", name)}
                case.body = call.body | case.body | ids
            send(case, call)

        with suppress(Unsatisfiable):
            attempt()
