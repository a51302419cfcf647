"""Running a command that a person has just agreed to."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from core.errors import Unavailable

LARGEST_OUTPUT = 10 * 2**20


@dataclass(frozen=True)
class Done:
    # None when it ran out of time.
    status: int | None
    # Its end, if it was longer than LARGEST_OUTPUT.
    output: bytes
    is_whole: bool
    milliseconds: int


def run(command: str, folder: Path, seconds: float, *, with_errors: bool) -> Done:
    """Any line that fails ends it. It does not get the person's Gleanwell token."""
    environment = {name: value for name, value in os.environ.items() if name != "GLEANWELL_TOKEN"}
    shell = ["bash", "-e", "-c"] if os.name == "posix" else ["cmd", "/c"]
    started = time.monotonic()
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                [*shell, command],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output if with_errors else subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError as error:
            raise Unavailable(f"Could not start {shell[0]} in {folder}: {error.strerror}.") from None
        status = None
        try:
            with suppress(subprocess.TimeoutExpired):
                status = process.wait(seconds)
        finally:
            if status is None:
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
                process.wait()
        milliseconds = round((time.monotonic() - started) * 1000)
        start = output.seek(max(output.seek(0, os.SEEK_END) - LARGEST_OUTPUT, 0))
        return Done(status, output.read(LARGEST_OUTPUT), start == 0, milliseconds)
