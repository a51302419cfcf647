import threading
from typing import Any

from celery import Celery, bootsteps

from gleanwell.management import start_django

start_django()

from core.monitoring import pulses  # noqa: E402  (it needs Django started)


class Pulse(bootsteps.StartStopStep):  # type: ignore[misc]
    """A worker counts as alive only while it is connected to the broker."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    stopped = threading.Event()

    def start(self, consumer: Any) -> None:
        self.stopped = pulses.keep_beating("worker")

    def stop(self, consumer: Any) -> None:
        self.stopped.set()

    shutdown = stop


app = Celery("gleanwell", include=["core.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.steps["consumer"].add(Pulse)
app.set_default()
