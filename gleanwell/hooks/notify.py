"""What the agent runs and waits for: `python -m gleanwell.hooks.notify CONNECTION_FOLDER`.

It imports nothing that a bare interpreter has not loaded (pathlib, json and subprocess would each cost
about as much again), and leaves all the work to the uploader.
"""

# ruff: noqa: PTH105, PTH118, PTH123
import os
import sys
import time

UPLOADER = "gleanwell.hooks.uploader"


def queue_event(folder: str, content: bytes) -> None:
    event = os.path.join(folder, "queue", f"{time.time_ns()}-{os.getpid()}")
    # An event holds a prompt or a reply, not yet redacted.
    with open(os.open(event + ".tmp", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
    os.replace(event + ".tmp", event + ".json")
    # Its own session and no inherited pipes, or the agent would wait for it and end it on exit.
    os.posix_spawn(
        sys.executable,
        [sys.executable, "-P", "-m", UPLOADER, folder],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)],
        setsid=True,
    )


if __name__ == "__main__":
    queue_event(sys.argv[1], sys.stdin.buffer.read())
