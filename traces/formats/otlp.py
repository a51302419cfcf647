"""OTLP/JSON traces and logs, and the exports of Tempo and Jaeger."""

from collections.abc import Iterable, Iterator

from traces.loose import Record
from traces.otlp import wire_json
from traces.otlp.reading import Reading
from traces.otlp.rebuild import Rebuild
from traces.otlp.roles import unknown_roles_in
from traces.otlp.routing import Router, tools_around
from traces.otlp.spans import Export
from traces.shapes import ParsedConversation


def recognises(record: Record) -> bool:
    return wire_json.is_export(record)


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    return conversations_in(map(wire_json.read, records))


def unknown(record: Record) -> str:
    return unknown_roles_in(wire_json.read(record))


def conversations_in(exports: Iterable[Export]) -> Iterator[ParsedConversation]:
    reading = Reading()
    for export in exports:
        reading.add(export)
    router = Router(reading, [])
    router.chain([])
    arrived = router.by_conversation()
    steps = {name: [one.step for one in sent] for name, sent in arrived.items()}
    for name, tool in list(tools_around({name: steps.get(name, []) for name in router.sharing_traces()})):
        steps[name].append(tool)
    for name, sent in arrived.items():
        placed = Rebuild().start(steps[name], reading.texts.get)
        yield ParsedConversation(
            name, sent[0].source, [one.with_text(reading.texts[one.ref]) for one in placed]
        )
