"""Times erasing a text, and what erased texts cost an import: python -m benchmarks.erasing [--postgres]

Starts a server of its own, and sends it made-up conversations through the API.
"""

import argparse
import os
import random
import statistics
import string
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import httpx2

from tests.real_server import Server, eventually
from tests.team import Postgres

MESSAGES, IMPORTED_MESSAGES = 100_000, 10_000
MESSAGES_A_CONVERSATION, CONVERSATIONS_A_REQUEST = 50, 20
# Each round erases another secret, which stands in one message of this many.
ROUNDS, ONE_IN = 3, 1000
IMPORT_ROUNDS, ERASED_COUNTS = 7, (0, 1, 20)
# The person, the agent and a tool in turn, with the words in a message of each.
TURNS = ("human", 20), ("agent", 80), ("tool", 200)


def secret(number: int) -> str:
    """Redaction takes it for ordinary words."""
    return f"plum-{string.ascii_lowercase[number] * 3}-harbor-tango"


def uploads(messages: int, name: str, *, secrets: int = 0) -> Iterator[dict]:
    chance = random.Random(name)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(5000)]

    def message(number: int) -> dict:
        speaker, length = TURNS[number % len(TURNS)]
        planted = [secret(number % ONE_IN)] if number % ONE_IN < secrets else []
        text = " ".join([*chance.choices(words, k=length), *planted])
        return {"key": str(number), "speaker": speaker, "text": text}

    conversations = [
        {
            "external_id": f"{name}-{first}",
            "messages": list(map(message, range(first, first + MESSAGES_A_CONVERSATION))),
        }
        for first in range(0, messages, MESSAGES_A_CONVERSATION)
    ]
    for first in range(0, len(conversations), CONVERSATIONS_A_REQUEST):
        yield {"conversations": conversations[first : first + CONVERSATIONS_A_REQUEST]}


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def send(api: httpx2.Client, bodies: list[dict]) -> None:
    for body in bodies:
        api.post("imports", json=body).raise_for_status()


def erase(api: httpx2.Client, text: str) -> tuple[int, list[float]]:
    """How often it stood, and the seconds to count it, to take it off every page, and to be done with the files."""
    began = time.perf_counter()
    path = f"erasures/{api.post('erasures', json={'text': text}).raise_for_status().json()['id']}"

    def seconds_until(*statuses: str) -> float:
        eventually(lambda: api.get(path).json()["status"] in statuses, 600)
        return time.perf_counter() - began

    counted = seconds_until("counted")
    api.post(f"{path}/confirm").raise_for_status()
    gone, done = seconds_until("clearing", "done"), seconds_until("done")
    return api.get(path).json()["total"], [counted, gone - counted, done - counted]


def time_imports(server: Server) -> None:
    """The projects take turns, so that whatever else the machine does slows them all."""
    apis = {count: server.api(server.token(f"erased{count}")) for count in ERASED_COUNTS}
    for count, api in apis.items():
        for number in range(count):
            erase(api, secret(number))
    # A minute after an erasure, the worker looks through its project again.
    time.sleep(65)
    laps: dict[int, list[float]] = {count: [] for count in apis}
    for number in range(IMPORT_ROUNDS):
        for count, api in apis.items():
            # Texts of its own for each, as the server remembers the short ones that it has redacted.
            laps[count].append(seconds_of(send, api, list(uploads(IMPORTED_MESSAGES, f"{count}-{number}"))))
    for count, seconds in laps.items():
        median = statistics.median(seconds)
        print(
            f"Import of {IMPORTED_MESSAGES:,} messages with {count} erased: {median:.2f} s"
            f" ({min(seconds):.2f} to {max(seconds):.2f}), {median / statistics.median(laps[0]):.2f} times"
        )


def time_erasures(server: Server) -> None:
    api, bodies = server.api(server.token("large")), list(uploads(MESSAGES, "large", secrets=ROUNDS))
    send(api, bodies)
    conversations = (conversation for body in bodies for conversation in body["conversations"])
    size = sum(len(message["text"]) for conversation in conversations for message in conversation["messages"])
    print(f"{MESSAGES:,} messages, {size / 1e6:.0f} MB of text")
    for number in range(ROUNDS):
        total, (counted, gone, done) = erase(api, secret(number))
        print(
            f"It stood {total} times: counted in {counted:.1f} s, erased in {gone:.1f} s, done in {done:.1f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    options = parser.parse_args()
    os.environ.pop("DATABASE_URL", None)
    for measure in (time_erasures, time_imports):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            database = {"DATABASE_URL": stack.enter_context(Postgres()).url} if options.postgres else {}
            measure(stack.enter_context(Server(folder, **database)).start())


if __name__ == "__main__":
    main()
