"""The server's processes. `python -m gleanwell.processes NAME` runs one."""

import os
import runpy
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from core import environment
from core.errors import Unavailable
from core.monitoring import logs

# After every query, a thread waits this long for one that is computing. At Python's 5 ms, one long job or
# export would make every transaction beside it hold its locks for several times as long.
SWITCH_SECONDS = 0.001


def web(host: str = "127.0.0.1", port: str = "8750") -> None:
    import uvicorn

    import gleanwell.asgi

    # Django would leave the views to the first request, which then waits behind filling the search indexes.
    import gleanwell.urls  # noqa: F401
    from core.monitoring import pulses
    from knowledge.indexing import keep_warm

    sys.setswitchinterval(SWITCH_SECONDS)
    logs.capture_strays()
    pulses.keep_beating("web")
    threading.Thread(target=keep_warm, name="search index", daemon=True).start()
    _fetch_embedding_models()
    uvicorn.run(
        "gleanwell.asgi:application",
        host=host,
        port=int(port),
        # The application logs requests, and knows which proxies to believe.
        log_config=None,
        access_log=False,
        proxy_headers=False,
        ws="none",
        lifespan="off",
        server_header=False,
        timeout_graceful_shutdown=2,
    )


def worker() -> None:
    from django.conf import settings

    from gleanwell.celery import app

    sys.setswitchinterval(SWITCH_SECONDS)
    logs.capture_strays()
    _fetch_embedding_models()
    _make_broker_file()
    # Threads, as jobs mostly wait for a model and share one search index.
    app.loader.import_default_modules()
    app.WorkController(pool="threads", concurrency=settings.WORKER_THREADS).start()


def scheduler() -> None:
    import gleanwell.celery  # noqa: F401
    from gleanwell.scheduler import run

    logs.capture_strays()
    _make_broker_file()
    run()


def model() -> None:
    runpy.run_module("core.embedded", run_name="__main__")


def _fetch_embedding_models() -> None:
    """In each process that embeds, as they may be on different machines."""
    from core.embeddings.fetching import fetch_in_background

    fetch_in_background()


def _make_broker_file() -> None:
    """One process at a time, or two would both make its tables and its queue."""
    from django.conf import settings
    from filelock import FileLock

    from gleanwell.monitoring.broker import waiting_messages

    if not environment.BROKER_URL.read():
        with FileLock(settings.HOME / "broker.lock"), suppress(Unavailable):
            waiting_messages()


def follow_supervisor() -> None:
    """Ends this process when the supervisor's pipe closes, which happens even if it is killed."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


PROCESSES: dict[str, Callable[..., None]] = {
    "web": web,
    "worker": worker,
    "scheduler": scheduler,
    "model": model,
}

if __name__ == "__main__":
    if os.environ.get("GLEANWELL_SUPERVISED"):
        follow_supervisor()
    PROCESSES[sys.argv[1]](*sys.argv[2:])
