"""OTLP/JSON traces and logs, and the exports of Tempo and Jaeger."""

from collections.abc import Iterator

from traces.loose import Record
from traces.otlp import wire_json
from traces.otlp.reading import Reading
from traces.otlp.rebuild import Rebuild
from traces.otlp.routing import Router
from traces.shapes import ParsedConversation


def recognises(record: Record) -> bool:
    return wire_json.is_export(record)


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    reading = Reading()
    for record in records:
        reading.add(wire_json.read(record))
    router = Router(reading, [])
    router.chain([])
    for name, arrived in router.by_conversation().items():
        placed = Rebuild().start((sent.step for sent in arrived), reading.texts.get)
        messages = [one.with_text(reading.texts[one.ref]) for one in placed]
        yield ParsedConversation(name, arrived[0].source, messages)
