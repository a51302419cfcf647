"""What the extraction benchmarks share: the data, the model, and a cache that makes a run resumable."""

import argparse
import gzip
import json
import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

from rich.console import Console

from core.embedded import catalogue
from core.embedded.prepare import prepare
from core.embedded.progress import Reporter
from core.embedded.server import serve
from core.files import model_folder
from core.llm.chat import Chat
from core.llm.completions import Reply
from core.llm.model import ChatModel, embedded_model
from core.redaction import redact
from extraction.pipeline.shapes import Turn
from traces import formats

DATA = Path(os.environ.get("GLEANWELL_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


class ReplyCache:
    """Keeps each reply with the time it took, so that a resumed run reports the whole cost."""

    def __init__(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        self.database = sqlite3.connect(file, isolation_level=None)
        self.database.execute("CREATE TABLE IF NOT EXISTS replies (key PRIMARY KEY, reply, seconds)")
        self.seconds: dict[str, float] = {}
        self.started = 0.0

    def recall(self, key: str) -> str | None:
        row = self.database.execute("SELECT reply, seconds FROM replies WHERE key = ?", [key]).fetchone()
        if not row:
            return None
        self.seconds[key] = row[1]
        text, cut_off, *_ = json.loads(row[0])
        return None if cut_off else text

    def authorize(self, tokens: int) -> None:
        self.started = time.monotonic()

    def release(self) -> None:
        """Nothing is counted in advance."""

    def record(self, key: str, reply: Reply, *, usable: bool) -> None:
        self.seconds[key] = time.monotonic() - self.started
        row = [key, json.dumps(astuple(reply)), self.seconds[key]]
        self.database.execute("REPLACE INTO replies VALUES (?, ?, ?)", row)


def model_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--url", help="an OpenAI-compatible endpoint, instead of the embedded model")
    parser.add_argument("--model", default="default", help="its model; the key is GLEANWELL_LLM_API_KEY")
    parser.add_argument("--small", action="store_true", help="prompt it as the embedded model is prompted")
    parser.add_argument("--cache", type=Path, default=model_folder().parent / "benchmark-replies.sqlite3")
    return parser


@contextmanager
def chat_for(options: argparse.Namespace) -> Iterator[Chat]:
    if options.url:
        describe = embedded_model if options.small else ChatModel
        model = describe(options.url, os.environ.get("GLEANWELL_LLM_API_KEY", ""), options.model)
    else:
        source, key = catalogue.chosen(), secrets.token_urlsafe()
        file = source if isinstance(source, Path) else prepare(source, Reporter(Console(stderr=True)))
        server = serve(file, file.stem, key)
        model = embedded_model(f"{server.listening_address}/v1", key, file.stem)
    cache = ReplyCache(options.cache)
    yield Chat(model, cache)
    print(f"{model.name}: {len(cache.seconds)} calls in {sum(cache.seconds.values()):.0f} s")


def conversations_in(file: Path) -> dict[str, list[Turn]]:
    """As they would be stored: parsed and redacted."""
    conversations: dict[str, list[Turn]] = {}
    with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
        for conversation in formats.read(stream):
            turns = conversations.setdefault(conversation.external_id, [])
            for message in conversation.messages:
                turns.append(Turn(len(turns), message.speaker, message.kind, redact(message.text)))
    return conversations
