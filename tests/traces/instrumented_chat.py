"""A chat program under a real instrumentation, set up by the standard OTEL_ variables.

Usage: instrumented_chat.py MODULE MODEL_URL SESSION TURN...
"""

import importlib
import sys
from contextlib import nullcontext

from openai import OpenAI
from opentelemetry import logs, trace
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

module, model_url, session, *turns = sys.argv[1:]

tracers, loggers = TracerProvider(), LoggerProvider()
tracers.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
loggers.add_log_record_processor(SimpleLogRecordProcessor(OTLPLogExporter()))
trace.set_tracer_provider(tracers)
logs.set_logger_provider(loggers)
importlib.import_module(module).OpenAIInstrumentor().instrument()

client, tracer = OpenAI(base_url=model_url, api_key="none"), trace.get_tracer("chat")
history = [{"role": "system", "content": "Be brief"}]
for turn in turns:
    with (
        tracer.start_as_current_span("turn", attributes={"session.id": session}) if session else nullcontext()
    ):
        history.append({"role": "user", "content": turn})
        reply = client.chat.completions.create(model="scripted", messages=history)
        history.append({"role": "assistant", "content": reply.choices[0].message.content})
