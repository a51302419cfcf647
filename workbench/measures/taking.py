"""The rates of repeats and the calibration. They hold no text.

A small project is measured whenever someone looks. A large one takes seconds, so a job keeps the result in its census.
"""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from core import jobs
from core.models import Project
from recurrence.measures.calibration import Calibration, calibration_of
from recurrence.measures.rates import Rates, rates_of
from recurrence.measures.terms import terms_in
from workbench.models import Census

# The wait for the next time is this many times as long as it took, within these limits in seconds.
REST, SHORTEST_REST, LONGEST_REST = 100, 60, 900


@dataclass(frozen=True)
class Measures:
    recurrence: Rates
    calibration: Calibration
    # Empty when they were taken just now.
    taken_at: datetime | None = None


def measures_of(project: Project) -> Measures:
    kept = (
        Census.objects.filter(project=project)
        .exclude(measured_at=None)
        .values_list("measures", "measured_at")
    )
    measures, taken_at = kept.first() or (_measure(project), None)
    return Measures(**measures, taken_at=taken_at)


def schedule_measuring() -> None:
    due = Census.objects.filter(measure_at__lte=timezone.now()).values_list("project", flat=True)
    jobs.enqueue(jobs.new_job(f"{__name__}.HANDLER", f"{one} measures", jobs.Priority.LIVE) for one in due)


def keep_measures(subject: str) -> None:
    census = Census.objects.filter(project=UUID(subject.split()[0]))
    if project := Project.objects.filter(id__in=census.values("project")).first():
        now, began = timezone.now(), time.thread_time()
        measures = _measure(project)
        rest = min(max(REST * (time.thread_time() - began), SHORTEST_REST), LONGEST_REST)
        census.update(measures=measures, measured_at=now, measure_at=timezone.now() + timedelta(seconds=rest))


HANDLER = jobs.Handler(keep_measures)


def _measure(project: Project) -> dict[str, Any]:
    # A purged item's repeats go with its quotes, but its flags stay.
    calibration = calibration_of(project, terms_in(project, with_purged=True))
    return {"recurrence": rates_of(project, terms_in(project)), "calibration": calibration}
