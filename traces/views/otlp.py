"""OTLP/HTTP. Replies and errors take the request's encoding, as the specification asks."""

import logging
from collections import Counter
from typing import Literal

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc import code_pb2, status_pb2
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from core.api.authentication import BearerToken
from core.api.problems import RETRY_AFTER_SECONDS
from core.errors import Invalid, Problem
from traces.actions.sources import sending
from traces.actions.spans import receive_spans
from traces.models import Channel
from traces.otlp import wire_json, wire_protobuf
from traces.otlp.spans import Export
from traces.views import door

logger = logging.getLogger(__name__)

Signal = Literal["traces", "logs"]

JSON, PROTOBUF = "application/json", "application/x-protobuf"
RPC_CODES = {401: code_pb2.UNAUTHENTICATED, 403: code_pb2.PERMISSION_DENIED, 503: code_pb2.UNAVAILABLE}


@csrf_exempt
@require_POST
def export(request: HttpRequest, signal: Signal) -> HttpResponse:
    try:
        found = BearerToken().authenticate(Request(request))
        if not found:
            return _refusal(request, 401, "Send the header Authorization: Bearer TOKEN.")
        with sending(found[1], Channel.OTLP) as sender, door.admitted():
            if request.content_type not in (JSON, PROTOBUF, "application/protobuf"):
                raise door.Unsupported(f"The Content-Type must be {PROTOBUF} or {JSON}.")
            with door.unpacked(request, door.read_body(request)) as body:
                decode = _from_json if request.content_type == JSON else _from_protobuf
                return _reply(request, _outcome(signal, receive_spans(sender, decode(body, signal))))
    except AuthenticationFailed as failure:
        return _refusal(request, 401, str(failure.detail))
    except Problem as problem:
        return _refusal(request, problem.status, problem.detail)
    except OperationalError as error:
        logger.error("The database refused spans: %s", error)
        return _refusal(request, 503, "The database is busy, full or down. Try again.")


def _from_json(body: bytes, signal: Signal) -> Export:
    document = door.as_json(body)
    records = document if isinstance(document, list) else [document]
    decoded = Export()
    for record in records:
        if not isinstance(record, dict) or (any(record.values()) and not wire_json.is_export(record)):
            raise _not_otlp(signal)
        part = wire_json.read(record)
        decoded.spans += part.spans
        decoded.logs += part.logs
    if decoded.logs if signal == "traces" else decoded.spans:
        raise _wrong_route(signal)
    return decoded


def _from_protobuf(body: bytes, signal: Signal) -> Export:
    """The two requests have one outline, so either may parse as the other, with nothing in its fields."""
    if signal == "traces":
        spans = wire_protobuf.read_spans(body)
        if not any(span.trace_id for span in spans or ()) and _holds_logs(body):
            raise _wrong_route(signal)
        if spans is not None:
            return Export(spans=spans)
    else:
        logs = wire_protobuf.read_logs(body)
        if not any(log.start for log in logs or ()) and _holds_spans(body):
            raise _wrong_route(signal)
        if logs is not None:
            return Export(logs=logs)
    raise _not_otlp(signal)


def _holds_logs(body: bytes) -> bool:
    return any(log.start or log.body for log in wire_protobuf.read_logs(body) or ())


def _holds_spans(body: bytes) -> bool:
    return any(span.trace_id for span in wire_protobuf.read_spans(body) or ())


def _wrong_route(signal: Signal) -> Invalid:
    other = "logs" if signal == "traces" else "traces"
    return Invalid(f"These are {other}, not {signal}. Send them to /v1/{other}.", code="wrong_signal")


def _not_otlp(signal: Signal) -> Invalid:
    return Invalid(f"The body is not an OTLP request of {signal}.", code="not_otlp")


def _outcome(signal: Signal, rejected: Counter[tuple[str, str]]) -> Message:
    reply = ExportTraceServiceResponse() if signal == "traces" else ExportLogsServiceResponse()
    if rejected:
        count = "rejected_spans" if signal == "traces" else "rejected_log_records"
        setattr(reply.partial_success, count, rejected.total())
        reply.partial_success.error_message = " ".join(detail for _, detail in rejected)
    return reply


def _refusal(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    code = RPC_CODES.get(status, code_pb2.INVALID_ARGUMENT)
    response = _reply(request, status_pb2.Status(code=code, message=detail), status)
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    if status == 503:
        response["Retry-After"] = RETRY_AFTER_SECONDS
    return response


def _reply(request: HttpRequest, message: Message, status: int = 200) -> HttpResponse:
    if "protobuf" in (request.content_type or ""):
        return HttpResponse(message.SerializeToString(), PROTOBUF, status)
    return HttpResponse(MessageToJson(message, indent=None), JSON, status)
