"""`/metrics`. Every figure is for the whole server, whichever web process is asked."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from django.conf import settings
from django.db import OperationalError
from django.db.models import Count, Max, Min, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_GET
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.registry import Collector

from core.api.problems import problem_response
from core.errors import Unavailable
from core.jobs import Priority
from core.models import Job, Pulse, Spending
from core.monitoring import meters, pulses
from extraction.models import Backfill
from review.models import Promotion

logger = logging.getLogger(__name__)


@require_GET
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return problem_response(404, "not_found", "Metrics are off. GLEANWELL_METRICS_TOKEN turns them on.")
    if not constant_time_compare(
        request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"
    ):
        return problem_response(401, "not_authenticated", "Send GLEANWELL_METRICS_TOKEN as a bearer token.")
    try:
        return HttpResponse(generate_latest(WholeServer()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
    except OperationalError as error:
        logger.error("Could not read the metrics: %s", error)
        return problem_response(503, "database_unavailable", "The database does not answer.")


class WholeServer(Collector):
    """Reads only small tables and indexes, whatever the number of conversations."""

    def collect(self) -> Iterator[Metric]:
        yield from meters.totals()
        yield from _jobs()
        yield from _processes()
        yield from _broker()
        spent = dict(Spending.objects.values_list("external").annotate(Sum("tokens")))
        tokens = {"external": spent.get(True, 0), "embedded": spent.get(False, 0)}
        yield _family(
            "model_tokens", "Tokens that chat models read and wrote.", tokens, "model", kind="counter"
        )
        pending = Promotion.objects.filter(status=Promotion.Status.PENDING).count()
        yield _family("review_queue_length", "Promotions that wait for a verdict.", {"": pending})
        unfinished = Backfill.objects.filter(status__in=Backfill.UNFINISHED).values_list("total", "processed")
        left = sum(total - processed for total, processed in unfinished)
        yield _family(
            "backfill_conversations_left", "What unfinished backfills have still to read.", {"": left}
        )


def _jobs() -> Iterator[Metric]:
    free, due = Q(lease=None), Q(due_at__lte=timezone.now())
    counts = Job.objects.aggregate(
        running=Count("id", filter=~free),
        due=Count("id", filter=free & due),
        waiting=Count("id", filter=free & ~due),
    )
    yield _family(
        "jobs", "Jobs not yet done. Waiting ones are held up by a model, a cap or a retry.", counts, "state"
    )
    oldest = dict(Job.objects.filter(free & due).values_list("priority").annotate(Min("due_at")))
    ages = {
        priority.name.lower(): _age(oldest[priority]) if priority in oldest else 0 for priority in Priority
    }
    yield _family("oldest_due_job_seconds", "How long a due job has gone without a worker.", ages, "priority")


def _processes() -> Iterator[Metric]:
    living = dict.fromkeys(pulses.KINDS, 0) | dict(
        pulses.living().values_list("kind").annotate(Count("name"))
    )
    yield _family("processes", "Processes that are at work.", living, "kind")
    ages = {kind: _age(at) for kind, at in Pulse.objects.values_list("kind").annotate(Max("seen_at"))}
    yield _family("last_heartbeat_seconds", "Time since a process of the kind was at work.", ages, "kind")


def _broker() -> Iterator[Metric]:
    from gleanwell.monitoring import broker  # A web process has no other use for kombu.

    waiting = {}
    with suppress(Unavailable):
        waiting[""] = broker.waiting_messages()
    yield _family("broker_up", "Whether the broker answers.", {"": len(waiting)})
    yield _family("broker_queue_length", "Messages that no worker has taken.", waiting)


def _family(
    name: str, meaning: str, values: Mapping[str, float], label: str = "", kind: str = "gauge"
) -> Metric:
    family = Metric(f"gleanwell_{name}", meaning, kind)
    for key, value in values.items():
        family.add_sample(
            family.name + "_total" * (kind == "counter"), {label: key} if label else {}, float(value)
        )
    return family


def _age(then: datetime) -> float:
    return max(0, (timezone.now() - then).total_seconds())
