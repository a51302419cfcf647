"""How fast transcripts import, how much memory a large one takes, and how long an agent waits for the hook.

python -m benchmarks.transcript_import FOLDER_OF_CLAUDE_CODE_JSONL_GZ
Starts a server of its own. Needs Linux, for the memory figures.
"""

import argparse
import gzip
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from tests.real_server import COMMAND, Server

LARGE_BYTES = 100_000_000
ROUNDS = 3
HOOK_ROUNDS = 30


def timed_import(server: Server, project: str, *paths: Path) -> tuple[float, float, int]:
    """Seconds, the client's peak memory in MB, and new messages."""
    env = server.env | {"GLEANWELL_URL": server.url, "GLEANWELL_TOKEN": server.token(project)}
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen([COMMAND, "traces", "import", *paths, "--json"], env=env, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        result = json.load(output)
    if status:
        sys.exit(f"The import failed: {result['failed']}")
    return seconds, usage.ru_maxrss / 1000, result["added"]


def write_large(path: Path, transcripts: list[Path], *, only_messages: bool) -> None:
    """One session made of the others' lines, over and over, each under a new id."""
    with path.open("w") as large:
        for round_number in count():
            for transcript in transcripts:
                with gzip.open(transcript) as file:
                    for number, record in enumerate(map(json.loads, file)):
                        if only_messages:
                            if "message" not in record:
                                continue
                            record = {"type": record["type"], "message": record["message"]}
                        uuid = f"{round_number}-{transcript.name}-{number}"
                        large.write(json.dumps(record | {"sessionId": "large", "uuid": uuid}) + "\n")
                if large.tell() >= LARGE_BYTES:
                    return


def peak_megabytes_of_server(server: Server) -> float:
    """Of its largest process."""
    import psutil

    parent = psutil.Process(server.process.pid)
    statuses = [
        Path(f"/proc/{one.pid}/status").read_text() for one in [parent, *parent.children(recursive=True)]
    ]
    return max(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1000


def time_hook(server: Server, repository: Path, transcript: Path) -> None:
    repository.mkdir()
    server.run("connect", "claude-code", cwd=repository, GLEANWELL_TOKEN=server.token("hook"))
    settings = json.loads((repository / ".claude/settings.local.json").read_bytes())
    hook = ["sh", "-c", settings["hooks"]["Stop"][0]["hooks"][0]["command"]]
    event = json.dumps({"transcript_path": str(transcript)}).encode()
    commands = {"bare": [sys.executable, "-c", "pass"], "hook": hook}
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(HOOK_ROUNDS):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, input=event, capture_output=True, check=True)
            times[name].append((time.perf_counter() - start) * 1000)
        # Turns are seconds apart: let the background uploader start and finish.
        time.sleep(0.5)
    server.run("disconnect", cwd=repository)
    bare, hooked = (statistics.median(times[name]) for name in commands)
    print(
        f"Hook: {hooked:.1f} ms; {shlex.join(commands['bare'][1:])}: {bare:.1f} ms; {hooked / bare:.1f} times"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    transcripts = sorted(parser.parse_args().folder.resolve().rglob("*.jsonl.gz"))
    megabytes = sum(len(gzip.decompress(path.read_bytes())) for path in transcripts) / 1e6
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch)) as server:
        server.start()
        for label in ("First import", "Again"):
            seconds, _, added = sorted(timed_import(server, f"p{n}", *transcripts) for n in range(ROUNDS))[1]
            print(
                f"{label}: {len(transcripts)} files, {megabytes:.1f} MB, {added} added, {seconds:.2f} s,",
                end=" ",
            )
            print(f"{megabytes / seconds:.1f} MB/s")
        large = Path(scratch, "large.jsonl")
        for only_messages in (False, True):
            write_large(large, transcripts, only_messages=only_messages)
            seconds, peak, added = timed_import(server, f"large{only_messages:d}", large)
            print(f"{large.stat().st_size / 1e6:.0f} MB, {added} messages: {seconds:.1f} s,", end=" ")
            print(f"client {peak:.0f} MB, server {peak_megabytes_of_server(server):.0f} MB")
        time_hook(server, Path(scratch, "repository"), transcripts[0])


if __name__ == "__main__":
    main()
