"""What /metrics and a retention period cost on a large project: python -m benchmarks.operating [CONVERSATIONS]

It runs in one process, on SQLite in a temporary folder. Each conversation has three messages and one finished run.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from gleanwell.management import migrate, start_django

TOKEN = "a-token-for-the-benchmark"
TEXT = "Please look at the schemas of the billing service, and make one small change. " * 4


def seed(size: int):
    from django.utils import timezone

    from extraction.models import Run
    from goals.models import Goal
    from tests.people import Person
    from traces.models import Conversation, Message

    owner = Person("benchmark", "owner", "admin")
    goal, then = Goal.objects.get(id=owner.add_goal()), timezone.now() - timedelta(days=60)
    alike = {"project": goal.project, "message_count": 3, "settling": False}
    alike |= dict.fromkeys(("started_at", "last_message_at", "updated_at"), then)
    read = {
        "goal": goal,
        "version": goal.current,
        "status": "empty",
        "covered": [[1, 3]],
        "finished_at": then,
    }
    for start in range(0, size, 5000):
        names = range(start, min(start + 5000, size))
        made = Conversation.objects.bulk_create(Conversation(external_id=name, **alike) for name in names)
        Message.objects.bulk_create(
            Message(conversation=one, position=place, key=place, text=TEXT, written_at=then)
            for one in made
            for place in range(3)
        )
        Run.objects.bulk_create(Run(conversation=one, **read) for one in made)
    return owner


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds, and CPU milliseconds."""
    began, cpu = time.perf_counter(), time.process_time()
    work()
    return (time.perf_counter() - began) * 1000, (time.process_time() - cpu) * 1000


def report(name: str, times: list[tuple[float, float]]) -> None:
    wall, cpu = (statistics.median(column) for column in zip(*times, strict=True))
    print(f"{name}: median of {len(times)}, {wall:.0f} ms ({cpu:.0f} ms of CPU)", flush=True)


def main(size: int) -> None:
    from django.test import Client

    from core import jobs
    from workbench.retention import actions, queries

    actor = seed(size).actor
    scraper = Client(headers={"Authorization": f"Bearer {TOKEN}"})
    assert scraper.get("/metrics").status_code == 200
    report("/metrics", [timed(lambda: scraper.get("/metrics")) for _ in range(9)])
    report("Preview", [timed(lambda: queries.preview(actor, 30, False)) for _ in range(3)])
    actions.set_retention(actor, 30, False)

    def turn() -> None:
        with suppress(jobs.Later):
            actions.expire(str(actor.project.id))

    wall, cpu = timed(turn)
    done = actor.project.conversations.exclude(expired_at=None).count()
    print(
        f"One turn emptied {done:,} conversations in {wall / 1000:.1f} s, pauses included ({cpu / 1000:.1f} s of CPU)"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(
            GLEANWELL_HOME=folder, GLEANWELL_METRICS_TOKEN=TOKEN, GLEANWELL_ALLOWED_HOSTS="testserver"
        )
        start_django()
        migrate()
        main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
