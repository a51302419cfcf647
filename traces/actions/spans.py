"""Takes in OpenTelemetry spans and logs. Their messages can be read as soon as this returns."""

import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter

from django.db.models import Q, QuerySet

from traces import limits
from traces.actions import rows
from traces.actions.books import open_books
from traces.actions.journals import move_steps, save_books
from traces.actions.retold import untold
from traces.actions.sources import Sender, note_refusal, note_sent, note_unknown
from traces.actions.writer import Writer, writing
from traces.drift import UnknownRecords
from traces.models import Trace
from traces.otlp.reading import Reading
from traces.otlp.roles import unknown_roles_in
from traces.otlp.routing import Route, Router, tools_around
from traces.otlp.spans import Export
from traces.shapes import ParsedMessage

SPANS_A_TRANSACTION = 4_000
# Of the stored traces that a request's histories may continue, the latest so many are considered.
PARTNERS = 5_000

# Threads that read at once only hand Python's own lock back and forth.
_reading_turn = threading.Lock()
_ROUTE = [field.name for field in fields(Route)]
_values_of = attrgetter(*_ROUTE)


def receive_spans(sender: Sender, export: Export) -> Counter[tuple[str, str]]:
    """How many spans were refused, by code and reason."""
    limits.check_span_count(len(export.spans) + len(export.logs))
    rejected: Counter[tuple[str, str]] = Counter()
    counted: set[str] = set()
    for part in _parts(export):
        reading = Reading()
        with _reading_turn:
            reading.add(part)
        with writing(sender.project, sender.owner, sender.webhook) as writer:
            _store(writer, reading, sender)
            for service, tally in reading.tallies.items():
                note_sent(sender.called(service), tally, requests=int(service not in counted))
                counted.add(service)
        rejected.update(reading.rejected)
    for (code, detail), count in rejected.items():
        note_refusal(sender.called(min(counted)), code, detail, count)
    if roles := unknown_roles_in(export):
        unknown = UnknownRecords()
        unknown.add("otlp", roles)
        note_unknown(sender.called(min(counted)), unknown)
    return rejected


def _parts(export: Export) -> Iterator[Export]:
    spans = sorted(export.spans, key=lambda span: span.start)
    for at in range(0, max(len(spans), len(export.logs)), SPANS_A_TRANSACTION):
        yield Export(spans[at : at + SPANS_A_TRANSACTION], export.logs[at : at + SPANS_A_TRANSACTION])


def _store(writer: Writer, reading: Reading, sender: Sender) -> None:
    writer.channel, writer.sender = sender.channel, sender.label
    services = {service: sender.called(service).label for service in reading.tallies}
    traces = Trace.objects.filter(project=writer.project, owner=writer.owner)
    stored: dict[str, tuple] = {}
    trace_ids = {sent.step.trace_id for sent in reading.sent} | reading.sessions.keys()
    router = Router(reading, _load(traces.filter(trace_id__in=trace_ids), stored))
    router.chain(_load(_partners(traces, router), stored)[::-1])

    arrived = router.by_conversation()
    shared = router.sharing_traces()
    moving = (name for move in router.moves for name in (move.source, move.target))
    books = open_books(writer, {*arrived, *shared, *moving}, reading.texts)
    arrived = {name: sent for name, sent in arrived.items() if not books[name].draft.is_purged}
    for move in router.moves:
        if not books[move.target].draft.is_purged and (moved := move_steps(books, move)):
            traces.filter(trace_id__in=moved).update(external_id=move.target, named=move.named)
    for name, sent in arrived.items():
        books[name].draft.source = sent[0].source
        books[name].draft.service = services.get(sent[0].service, "")
        books[name].arriving += untold(writer, books[name], [one.step for one in sent])
    for name, step in tools_around({name: books[name].steps for name in shared}):
        books[name].arriving.append(step)
    save_books(writer, books.values())
    for name, sent in arrived.items():
        added = sum(isinstance(one, ParsedMessage) for one in books[name].draft.messages)
        reading.tallies[sent[0].service].messages += added
    _save_routes(writer, router, stored)


def _load(traces: QuerySet[Trace], stored: dict[str, tuple]) -> list[Route]:
    found = list(traces.values_list(*_ROUTE, "id"))
    stored.update((row[0], row) for row in found)
    return [Route(*row[:-1]) for row in found]


def _partners(traces: QuerySet[Trace], router: Router) -> QuerySet[Trace]:
    """Traces that those in the request may continue, or be continued by."""
    routes = router.routes.values()
    opens, closes = {route.opens for route in routes}, {route.closes for route in routes}
    partners = traces.filter(Q(closes__in=opens) | Q(opens__in=closes))
    if all(route.named for route in routes):
        partners = partners.filter(named=False)
    return partners.order_by("-created_at")[:PARTNERS]


def _save_routes(writer: Writer, router: Router, stored: dict[str, tuple]) -> None:
    origin = writer.project.pk, writer.owner.pk if writer.owner else None, writer.now
    routes = [_values_of(route) for route in router.routes.values()]
    new = [(*route, *origin) for route in routes if route[0] not in stored]
    rows.insert(Trace, [*_ROUTE, "project", "owner", "created_at"], new)
    known = ((*route, stored[route[0]][-1]) for route in routes if route[0] in stored)
    rows.update(Trace, _ROUTE, [row for row in known if row != stored[row[0]]])
