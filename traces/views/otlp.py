"""OTLP/HTTP. Replies and errors take the request's encoding, as the specification asks."""

from collections import Counter
from typing import Literal

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc import code_pb2, status_pb2
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from core.access import Actor
from core.api.authentication import bearer_token, require_actor
from core.api.parsing import as_json
from core.api.problems import as_problem, headers_for
from core.errors import Problem, Unauthenticated
from traces.actions.sources import note_bad_token, sending
from traces.actions.spans import receive_spans
from traces.models import Channel
from traces.otlp.requests import Signal, from_json, from_protobuf
from traces.otlp.spans import Export
from traces.views import door

JSON = "application/json"
PROTOBUF = "application/x-protobuf", "application/protobuf"
RPC_CODES = {401: code_pb2.UNAUTHENTICATED, 403: code_pb2.PERMISSION_DENIED, 503: code_pb2.UNAVAILABLE}


@csrf_exempt
def export(request: HttpRequest, signal: Signal | Literal["metrics"]) -> HttpResponse:
    if request.method != "POST":
        return _refusal(request, 405, f"Send {signal} here with POST.", {"Allow": "POST"})
    try:
        with sending(_actor(request), Channel.OTLP) as sender, door.admitted():
            if request.content_type not in (JSON, *PROTOBUF):
                raise door.Unsupported(f"The Content-Type must be {PROTOBUF[0]} or {JSON}.")
            if signal == "metrics":
                # Agents send metrics to the same endpoint, and report any refusal. Metrics hold no messages.
                return _reply(request, ExportMetricsServiceResponse())
            with door.unpacked(request, door.read_body(request)) as body:
                rejected = receive_spans(sender, _decoded(request, body, signal))
    except (Problem, OperationalError) as error:
        problem = as_problem(error)
        return _refusal(request, problem.status, problem.detail, headers_for(problem.status))
    return _reply(request, _outcome(signal, rejected))


def _actor(request: HttpRequest) -> Actor:
    try:
        return require_actor(request.headers)
    except Unauthenticated as problem:
        note_bad_token(bearer_token(request.headers), Channel.OTLP, problem)
        raise


def _decoded(request: HttpRequest, body: bytes, signal: Signal) -> Export:
    if request.content_type == JSON:
        return from_json(as_json(body), signal)
    return from_protobuf(body, signal)


def _outcome(signal: Signal, rejected: Counter[tuple[str, str]]) -> Message:
    reply = ExportTraceServiceResponse() if signal == "traces" else ExportLogsServiceResponse()
    if rejected:
        count = "rejected_spans" if signal == "traces" else "rejected_log_records"
        setattr(reply.partial_success, count, rejected.total())
        reply.partial_success.error_message = " ".join(detail for _, detail in rejected)
    return reply


def _refusal(request: HttpRequest, status: int, detail: str, headers: dict[str, str]) -> HttpResponse:
    code = RPC_CODES.get(status, code_pb2.INVALID_ARGUMENT)
    return _reply(request, status_pb2.Status(code=code, message=detail), status, headers)


def _reply(
    request: HttpRequest, message: Message, status: int = 200, headers: dict[str, str] | None = None
) -> HttpResponse:
    if request.content_type in PROTOBUF:
        return HttpResponse(message.SerializeToString(), request.content_type, status, headers=headers)
    return HttpResponse(MessageToJson(message, indent=None), JSON, status, headers=headers)
