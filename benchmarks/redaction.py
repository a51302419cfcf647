"""What redaction catches, what else it hits, and how fast it is.

python -m benchmarks.redaction FOLDER_OF_JSONL_GZ [--show]
Kingfisher and Betterleaks are measured too when they are installed. They only scan: nothing is validated.
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

from benchmarks.made_up_secrets import DESIGNED_FOR, NOT_DESIGNED_FOR
from core.redaction import REDACTED, redact

Redactor = Callable[[str], str]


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


def without(text: str, secrets: list[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    return text


def gleanwell() -> Redactor:
    return redact


def kingfisher_sdk() -> Redactor:
    from kingfisher_sdk import Rules, Scanner

    scanner = Scanner(Rules(confidence="low"))
    return lambda text: without(text, [finding.secret for finding in scanner.scan(text)])


def betterleaks() -> Redactor:
    from betterleaks import scan_string

    return lambda text: without(text, [finding.secret for finding in scan_string(text)])


def missed(redactor: Redactor, table: dict[str, tuple[str, str]]) -> list[str]:
    """A secret is caught when no five letters or digits of it are left."""
    names = []
    for name, (place, secret) in table.items():
        left = redactor(place.replace("@@", secret, 1))
        pieces = re.findall(r"(?=(\w{5}))", re.sub("-----.*?-----", "", secret))
        if any(piece in left and piece not in place for piece in pieces):
            names.append(name)
    return names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print each changed line, redacted")
    options = parser.parse_args()
    texts = list(transcript_strings(options.folder))
    print(f"{len(texts):,} strings, {sum(map(len, texts)) / 1e6:.1f} MB; timed on every tenth")
    for load in [gleanwell, *(peer for peer in (kingfisher_sdk, betterleaks) if find_spec(peer.__name__))]:
        started = time.process_time()
        redactor = load()
        redactor("token: none")
        print(f"\n{load.__name__}: first answer after {time.process_time() - started:.3f} s")
        for label, table in ("designed for", DESIGNED_FOR), ("not designed for", NOT_DESIGNED_FOR):
            names = missed(redactor, table)
            print(
                f"  {label}: {len(table) - len(names)} of {len(table)}; missed {', '.join(names) or 'none'}"
            )
        started = time.process_time()
        for text in texts[::10]:
            redactor(text)
        print(f"  {sum(map(len, texts[::10])) / 1e6 / (time.process_time() - started):.1f} MB/s")
    changed: Counter[str] = Counter()
    for text in texts:
        if (clean := redact(text)) != text:
            changed.update(line for line in clean.splitlines() if REDACTED in line and line not in text)
    print(f"\ngleanwell changed {changed.total()} lines")
    if options.show:
        for line, count in changed.most_common():
            print(count, ascii(line[:200]))


if __name__ == "__main__":
    main()
