"""What redaction catches, what else it hits, and how fast it is.

python -m benchmarks.redaction FOLDER... [--against CHECKOUT] [--show]
The folders hold transcripts. CHECKOUT is another version of Gleanwell, which is measured in turn with this one.
"""

import argparse
import compileall
import gzip
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.made_up_secrets import cases

# Runs in a checkout, in a new process: reads texts, and writes them redacted with the processor time taken.
WORKER = """
import json, sys, time
texts = json.load(sys.stdin)
started = time.process_time()
from core.redaction import redact
redact("Why does the build fail?")
ready = time.process_time()
outputs = [redact(text) for text in texts]
first = time.process_time()
for text in texts:
    redact(text)
json.dump([outputs, ready - started, first - ready, time.process_time() - first], sys.stdout)
"""
DRAWS = 10
ROUNDS = 3
SHORT = 500


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from strings(child)


def transcript_strings(folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("*.jsonl.gz")):
        with gzip.open(path) as file:
            for line in file:
                yield from strings(json.loads(line))


def run(checkout: Path, texts: list[str]) -> list:
    command = [sys.executable, "-c", WORKER]
    done = subprocess.run(
        command, cwd=checkout, input=json.dumps(texts).encode(), capture_output=True, check=True
    )
    return json.loads(done.stdout)


def print_hits(checkout: Path, texts: list[str], *, show: bool) -> None:
    secrets = [case for seed in range(DRAWS) for case in cases("caught", seed) + cases("missed", seed)]
    lookalikes = [case.text for seed in range(DRAWS) for case in cases("lookalikes", seed)]
    outputs = run(checkout, [case.text for case in secrets])[0]
    caught = sum(not case.leaks_into(output) for case, output in zip(secrets, outputs, strict=True))
    false_hits = sum(map(str.__ne__, lookalikes, run(checkout, lookalikes)[0]))
    print(f"  caught {caught / DRAWS} of {len(secrets) // DRAWS} made-up secrets")
    print(f"  changed {false_hits / DRAWS} of {len(lookalikes) // DRAWS} look-alikes")
    changed: Counter[str] = Counter()
    for text, output in zip(texts, run(checkout, texts)[0], strict=True):
        if output != text:
            changed.update(line for line in output.splitlines() if "[REDACTED]" in line and line not in text)
    print(f"  changed {changed.total()} lines of the transcripts")
    if show:
        for line, count in changed.most_common():
            print("   ", count, ascii(line[:200]))


def print_speed(checkouts: list[Path], label: str, texts: list[str]) -> None:
    megabytes = sum(map(len, texts)) / 1e6
    print(f"\n{label}: {len(texts):,} strings, {megabytes:.1f} MB")
    rounds = [[run(checkout, texts)[1:] for checkout in checkouts] for _ in range(ROUNDS)]
    for checkout, timings in zip(checkouts, zip(*rounds, strict=True), strict=True):
        start, first, again = map(min, zip(*timings, strict=True))
        print(
            f"  {checkout}: start {start * 1000:.0f} ms, {megabytes / first:.1f} MB/s, again {megabytes / again:.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--against", type=Path)
    parser.add_argument("--show", action="store_true", help="print each changed line, redacted")
    options = parser.parse_args()
    checkouts = [Path(__file__).parent.parent, *filter(None, [options.against])]
    texts = [text for folder in options.folders for text in transcript_strings(folder)]
    for checkout in checkouts:
        # As in an installed package.
        compileall.compile_dir(checkout / "core" / "redaction", quiet=1)
        print(checkout)
        print_hits(checkout, texts, show=options.show)
    print_speed(checkouts, "Short text", [text for text in texts if " " in text and len(text) < SHORT])
    print_speed(checkouts, "Long text", [text for text in texts if " " in text and len(text) >= SHORT])
    print_speed(checkouts, "Ids, names and encoded data", [text for text in texts if " " not in text])


if __name__ == "__main__":
    main()
