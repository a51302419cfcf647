"""One question to a chat model, answered in JSON."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import lru_cache
from time import time
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from core.llm.failures import (
    BadOutput,
    Busy,
    CutOff,
    ModelFailure,
    NeedsSetup,
    Overflow,
    RateLimited,
    Refused,
)
from core.llm.model import ChatModel
from core.llm.replies import read_json, read_partial_json
from core.marks import OWN_CALL
from core.redaction import redact

# Elsewhere only at the first call: importing it is a quarter of a server's start.
if TYPE_CHECKING:
    import openai

T = TypeVar("T")

CHARS_PER_TOKEN = 4
OVERFLOW = re.compile(r"context[ _](length|size|window)|too many tokens|(prompt|input) is too long", re.I)
SPENT = re.compile(
    r"insufficient[ _](quota|credit|balance|funds)|exceeded your current quota|credit balance", re.I
)
UNKNOWN_MODEL = re.compile(r"model_not_found|(invalid|unknown) model|not a valid model", re.I)
# In the order in which they are given up, with the words by which an error names each.
OPTIONS = {
    "store": r"\bstore\b",
    "temperature": "temperature",
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_completion_tokens",
    "json_schema": "json_schema|response_format|structured output",
    "json_object": "json_object|response_format|json mode",
}
# Models that reason spend their output allowance on that first.
REASONING_TOKENS = 4000
MOST_TOKENS_A_CALL = 10_000_000
LONGEST_REASON = 300
SHORTEST_ECHO = 16


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool
    prompt_tokens: int
    completion_tokens: int
    # By the model or by its provider's filter.
    declined: bool = False


class Ledger(Protocol):
    """Keeps replies by request, so that none is paid for twice, and may refuse to pay for more."""

    def recall(self, key: str) -> Reply | None: ...

    def authorize(self, tokens: int) -> None:
        """Called before each paid request, with the most it should cost. Raises to prevent it."""

    def record(self, key: str, reply: Reply, *, usable: bool) -> None: ...


class Chat:
    def __init__(self, model: ChatModel, ledger: Ledger | None = None) -> None:
        self.model = model
        self.ledger = ledger

    def ask(
        self,
        system: str,
        user: str,
        *,
        schema: dict[str, Any],
        max_tokens: int,
        parse: Callable[[dict[str, Any]], T],
        examples: Sequence[tuple[str, str]] = (),
    ) -> T:
        """`parse` raises BadOutput for JSON of the wrong shape. Bad output is asked for once more."""
        messages = frame(system, user, examples)
        try:
            return self._ask(messages, schema, max_tokens, parse)
        except CutOff:
            raise
        except BadOutput:
            messages[-1]["content"] += "\n\nReply with the JSON object only."
            return self._ask(messages, schema, max_tokens, parse)

    def _ask(
        self,
        messages: list[dict[str, str]],
        schema: dict[str, Any],
        max_tokens: int,
        parse: Callable[[dict[str, Any]], T],
    ) -> T:
        request = json.dumps([self.model.name, messages, schema, max_tokens])
        key = hashlib.sha256(request.encode()).hexdigest()
        if self.ledger and (known := self.ledger.recall(key)):
            return _understand(known, parse)
        if self.ledger:
            self.ledger.authorize(_tokens_in(messages) + max_tokens)
        reply = self._send(messages, schema, max_tokens)
        usable = reply.cut_off
        try:
            answer = _understand(reply, parse)
            usable = True
            return answer
        finally:
            if self.ledger:
                self.ledger.record(key, reply, usable=usable)

    def _send(self, messages: list[dict[str, str]], schema: dict[str, Any], max_tokens: int) -> Reply:
        import openai

        client = _client(self.model.base_url, self.model.api_key, self.model.timeout_seconds)
        while True:
            options = self._options(schema, max_tokens)
            body = {"model": self.model.name, "messages": messages, **options}
            try:
                # The typed method spends longer checking a request than a fast endpoint takes to answer it.
                return _reply(client.post("/chat/completions", body=body, cast_to=object), messages)
            except openai.APIStatusError as error:
                if not (option := self._refused_option(error)):
                    raise self._failure(error, messages[-1]["content"]) from None
                self.model.refuses.add(option)
            except openai.APITimeoutError:
                raise Busy(f"The model did not answer within {self.model.timeout_seconds:g} s.") from None
            except openai.APIConnectionError:
                raise Busy(f"Could not connect to the model at {client.base_url.netloc.decode()}.") from None
            except ValueError:
                raise Busy("The model's endpoint answered with broken JSON.") from None

    def _options(self, schema: dict[str, Any], max_tokens: int) -> dict[str, Any]:
        refuses = self.model.refuses
        options: dict[str, Any] = {}
        # Left out, OpenAI keeps the request wherever the account's setting says so.
        if "store" not in refuses:
            options["store"] = False
        if "temperature" not in refuses:
            options["temperature"] = 0
        if "max_tokens" not in refuses:
            options["max_tokens"] = max_tokens
        elif "max_completion_tokens" not in refuses:
            options["max_completion_tokens"] = max_tokens + REASONING_TOKENS
        if "json_schema" not in refuses:
            described = {"name": "reply", "schema": schema}
            options["response_format"] = {"type": "json_schema", "json_schema": described}
        elif "json_object" not in refuses:
            options["response_format"] = {"type": "json_object"}
        return options

    def _refused_option(self, error: "openai.APIStatusError") -> str | None:
        if error.status_code not in (400, 422) or OVERFLOW.search(error.message):
            return None
        named = (option for option, words in OPTIONS.items() if re.search(words, error.message, re.I))
        return next((option for option in named if option not in self.model.refuses), None)

    def _failure(self, error: "openai.APIStatusError", question: str) -> ModelFailure:
        status = error.status_code
        said = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.message)
        if self.model.api_key:
            said = said.replace(self.model.api_key, "[key]")
        reason = f"The model's endpoint answered {status}: {_before_echo(redact(said), question)}"
        if status == 413 or (status != 429 and OVERFLOW.search(error.message)):
            return Overflow(reason)
        if (
            status in (401, 402, 403, 404)
            or SPENT.search(error.message)
            or UNKNOWN_MODEL.search(error.message)
        ):
            return NeedsSetup(reason)
        if status in (408, 409, 429) or status >= 500:
            busy = RateLimited if status == 429 else Busy
            return busy(reason, _retry_after(error.response.headers.get("retry-after", "")))
        return Refused(reason)


def frame(system: str, user: str, examples: Sequence[tuple[str, str]] = ()) -> list[dict[str, str]]:
    """JSON mode demands the word "json" in the prompt, so the frame has it whatever the caller wrote."""
    messages = [{"role": "system", "content": f"{OWN_CALL} Reply in json.\n{system}"}]
    for question, answer in examples:
        messages += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    return [*messages, {"role": "user", "content": user}]


@lru_cache(maxsize=16)
def _client(base_url: str, api_key: str, timeout: float) -> "openai.OpenAI":
    import openai

    # The library would send what it finds in these to whichever endpoint it is given.
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS"):
        os.environ.pop(name, None)
    return openai.OpenAI(base_url=base_url, api_key=api_key or "none", timeout=timeout, max_retries=0)


def _reply(completion: Any, messages: list[dict[str, str]]) -> Reply:
    # A gateway that has already sent its 200 reports its provider's failure in the body.
    if isinstance(completion, dict) and completion.get("error"):
        raise Busy("The model's endpoint answered with an error in place of a completion.")
    try:
        choice = completion["choices"][0]
        content = choice["message"].get("content") or ""
        parts = content if isinstance(content, list) else [{"text": content}]
        text = "".join(str(part.get("text") or "") for part in parts)
    except (KeyError, IndexError, TypeError, AttributeError):
        raise BadOutput("The endpoint's reply is not a chat completion. Check its base URL.") from None
    # Endpoints that report no usage still count towards the daily cap.
    return Reply(
        text,
        cut_off=choice.get("finish_reason") == "length",
        prompt_tokens=_reported(completion, "prompt_tokens") or _tokens_in(messages),
        completion_tokens=_reported(completion, "completion_tokens") or len(text) // CHARS_PER_TOKEN,
        declined=choice.get("finish_reason") == "content_filter" or bool(choice["message"].get("refusal")),
    )


def _reported(completion: dict[str, Any], name: str) -> int:
    """Zero unless the endpoint gave a count that can be true."""
    usage = completion.get("usage")
    count = usage.get(name) if isinstance(usage, dict) else None
    return int(count) if isinstance(count, int | float) and 0 < count <= MOST_TOKENS_A_CALL else 0


def _before_echo(said: str, question: str) -> str:
    """Some endpoints repeat the request in their error, which is shown to people who may not read it."""
    for start in range(min(len(said) - SHORTEST_ECHO + 1, LONGEST_REASON)):
        if said[start : start + SHORTEST_ECHO] in question:
            return f"{said[:start]}…"
    return said[:LONGEST_REASON]


def _understand(reply: Reply, parse: Callable[[dict[str, Any]], T]) -> T:
    if reply.declined:
        raise Refused("The model, or its provider's content filter, declined to answer.")
    if reply.cut_off:
        raise CutOff(read_partial_json(reply.text))
    return parse(read_json(reply.text))


def _tokens_in(messages: list[dict[str, str]]) -> int:
    return sum(len(message["content"]) for message in messages) // CHARS_PER_TOKEN


def _retry_after(header: str) -> float | None:
    if header.replace(".", "", 1).isdecimal():
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time())
    except ValueError:
        return None
