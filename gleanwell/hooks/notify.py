"""What the agent runs and waits for: `python -m gleanwell.hooks.notify CONNECTION_FOLDER`.

It imports nothing that a bare interpreter has not loaded (pathlib, json and subprocess would each cost
about as much again), and leaves all the work to the uploader.
"""

# ruff: noqa: PTH105, PTH118, PTH123
import os
import sys
import time

UPLOADER = "gleanwell.hooks.uploader"


def main(folder: str) -> None:
    content = sys.stdin.buffer.read()
    event = os.path.join(folder, "queue", f"{time.time_ns()}-{os.getpid()}")
    with open(event + ".tmp", "xb") as file:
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
    main(sys.argv[1])
