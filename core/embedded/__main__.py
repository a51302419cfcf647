"""`python -m core.embedded`: idles until the model is requested, then fetches, converts and serves it."""

import os
import secrets
import signal
import sys
import threading
import time
from pathlib import Path

from core.embedded import catalogue, state
from core.errors import Problem

POLL_SECONDS = 0.2
RETRY_SECONDS = (2, 10, 30, 60, 300)


def main() -> None:
    # Nothing needs tidying, and the default action ends even a process that is deep in native code.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parent = os.getppid()
    worker = threading.Thread(target=_provide, daemon=True)
    with state.running():
        state.publish(state.Status("idle", "The embedded model starts when a goal needs it."))
        # An orphan would hold gigabytes for nobody.
        while os.getppid() == parent:
            if state.take_request() and worker.ident is None:
                worker.start()
            time.sleep(POLL_SECONDS)
        os._exit(0)


def _provide() -> None:
    from rich.console import Console

    from core.embedded.progress import Reporter
    from core.embedded.server import serve

    reporter = Reporter(Console(stderr=True))
    waits = iter(RETRY_SECONDS)
    api_key = secrets.token_urlsafe(32)
    while True:
        try:
            source = catalogue.chosen()
            if isinstance(source, Path):
                file, name = source, source.stem
            else:
                from core.embedded.prepare import prepare

                file, name = prepare(source, reporter), source.repo
            reporter.say("loading", f"Loading {name}.")
            server = serve(file, name, api_key)
            break
        except Exception as error:  # Whatever it is, people must see it instead of endless progress.
            reason = error.detail if isinstance(error, Problem) else f"The embedded model failed: {error!r}."
            wait = next(waits, RETRY_SECONDS[-1])
            reporter.say("failed", f"{reason} Trying again in {wait} s.")
            time.sleep(wait)
    url = f"{server.listening_address}/v1"
    detail = f"The embedded model {name} is ready."
    reporter.report(state.Status("ready", detail, base_url=url, api_key=api_key, model=name))
    threading.Event().wait()


if __name__ == "__main__":
    try:
        main()
    except Problem as problem:
        sys.exit(problem.detail)
