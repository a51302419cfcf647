"""Prometheus counters. Each process adds its own to totals in the database, so any web process can report all.

A label's value is always one of a fixed few, and never something that a user wrote.
"""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db.models import F
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric

from core.models import Total

_registry = CollectorRegistry()
_handed_in: dict[str, float] = {}
_turn = threading.Lock()


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"gleanwell_{name}", meaning, labels, registry=_registry)


REQUESTS = _counter("http_requests", "Requests answered.", "route", "method", "status")
REQUEST_SECONDS = Histogram(
    "gleanwell_http_request_seconds",
    "Time from a request's arrival to the end of its reply.",
    ["route"],
    buckets=(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10),
    registry=_registry,
)
MESSAGES = _counter("ingested_messages", "Messages stored.", "channel")
SPANS = _counter("ingested_spans", "Spans received.", "channel")
REFUSALS = _counter("ingestion_refusals", "What senders sent and was refused.", "channel", "code")
JOBS = _counter("job_attempts", "Turns that workers took at jobs.", "handler", "outcome")
RUNS = _counter("runs", "Extraction runs that have ended.", "status")


@contextmanager
def handing_in() -> Iterator[Callable[[], None]]:
    """Gives a function to call in a transaction. If that fails, the same counts are handed in next time."""
    with _turn:
        counted = {
            json.dumps([family.name, sample.name, sample.labels]): sample.value
            for family in _registry.collect()
            for sample in family.samples
            if not sample.name.endswith("_created")
        }

        def save() -> None:
            # In one order, so that two processes cannot each wait for the other's rows.
            changed = sorted(series for series, value in counted.items() if value != _handed_in.get(series))
            new = [Total(series) for series in changed if series not in _handed_in]
            Total.objects.bulk_create(new, ignore_conflicts=True)
            for series in changed:
                if more := counted[series] - _handed_in.get(series, 0):
                    Total.objects.filter(series=series).update(value=F("value") + more)

        yield save
        _handed_in.update(counted)


def totals() -> Iterator[Metric]:
    samples = defaultdict(list)
    for series, value in Total.objects.values_list("series", "value"):
        family_name, name, labels = json.loads(series)
        samples[family_name].append((name, labels, value))
    for own in _registry.collect():
        family = Metric(own.name, own.documentation, own.type)
        for sample in sorted(samples[own.name], key=_place):
            family.add_sample(*sample)
        yield family


def _place(sample: tuple[str, dict[str, str], float]) -> tuple[list[str], str, float]:
    """A histogram's samples stand together, with its buckets rising."""
    name, labels, _ = sample
    return [value for label, value in labels.items() if label != "le"], name, float(labels.get("le", 0))
