"""One question to a chat model, answered in JSON."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from core.llm import transport
from core.llm.completions import Reply, error_in, reply_in, usage_in
from core.llm.errors import COUNTS_REPLY, REPLY_LIMIT, EndpointError
from core.llm.failures import (
    BadOutput,
    Busy,
    CutOff,
    NeedsSetup,
    Overflow,
    RateLimited,
    Refused,
    Unexplained,
    Unreachable,
)
from core.llm.model import ChatModel
from core.llm.options import Messages, refused_option, request_body, text_of
from core.llm.replies import closing_json, read_answer, whole_values
from core.llm.shortening import ShorteningCheck
from core.marks import OWN_CALL
from core.text import tokens_in

T = TypeVar("T")

LARGEST_REPLY = 4 * 2**20
# The room for thinking that a model gets after its first cut-off, and after its second.
THINKING_ROOM = (4000, 16_000)
# The deadline grows with that room, at the speed of a model on a laptop.
TOKENS_A_SECOND, LONGEST_THINKING_SECONDS = 20, 480
# Under this allowance, any cut-off is worth a try with room: not every endpoint shows that its model thought.
SHORT_ALLOWANCE = 1000
# An allowance is not reduced below this to fit an endpoint's limits.
LEAST_ALLOWANCE = 400
COUNTING_ALLOWANCE = 16
TEST_SECONDS = 30
_OK = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}


class Ledger(Protocol):
    """Keeps answers by request, so that none is paid for twice, and may refuse to pay for more."""

    def recall(self, key: str) -> str | None: ...

    def authorize(self, tokens: int) -> None:
        """Called before each paid request, with the most it should cost. Raises to prevent it."""

    def release(self) -> None:
        """Called when that request cost nothing: it was never sent, or the endpoint turned it down."""

    def record(self, key: str, reply: Reply, *, usable: bool) -> None:
        """Called after each paid request. Only a usable reply may be recalled."""


class Chat:
    def __init__(self, model: ChatModel, ledger: Ledger | None = None) -> None:
        self.model = model
        self.ledger = ledger
        self.timeout_seconds = model.timeout_seconds
        self._shortening = ShorteningCheck(model, self._count)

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
        """`parse` raises BadOutput for JSON of the wrong shape. Bad output is asked for once more.

        `max_tokens` is for the answer alone. A model that thinks gets room for that besides.
        """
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
        messages: Messages,
        schema: dict[str, Any],
        max_tokens: int,
        parse: Callable[[dict[str, Any]], T],
    ) -> T:
        key = hashlib.sha256(json.dumps([self.model.name, messages, schema, max_tokens]).encode()).hexdigest()
        fields = schema.get("properties", ())
        if self.ledger and (known := self.ledger.recall(key)):
            with suppress(BadOutput):
                return read_answer(known, parse, fields)
        if self._shortening.would_be_shortened(messages):
            raise _shortened(self._shortening.limit)
        while True:
            wanted = max_tokens + self.model.thinking_tokens
            reply, allowed = self._send(messages, schema, wanted)
            usable = False
            try:
                if reply.declined:
                    raise Refused("The model, or its provider's content filter, declined to answer.")
                if self._shortening.was_shortened(messages, reply.tokens_read):
                    raise _shortened(reply.tokens_read)
                if not reply.cut_off:
                    answer, usable = read_answer(reply.text, parse, fields), True
                    return answer
                if allowed < wanted or not self._make_room(reply, max_tokens):
                    raise CutOff(whole_values(closing_json(reply.text)))
            finally:
                self._record(reply, key, usable=usable)

    def _make_room(self, reply: Reply, max_tokens: int) -> bool:
        """After a cut-off. More room is no remedy for an answer that runs on."""
        model, written = self.model, tokens_in(closing_json(reply.text))
        is_thinking = reply.has_thought and written < max_tokens
        may_be_thinking = not written or (max_tokens < SHORT_ALLOWANCE and not model.thinking_tokens)
        room = next((room for room in THINKING_ROOM if room > model.thinking_tokens), None)
        if not room or not (is_thinking or (may_be_thinking and not model.is_small)):
            return False
        model.thinking_tokens = room
        return True

    def _send(self, messages: Messages, schema: dict[str, Any], allowance: int) -> tuple[Reply, int]:
        """Adapts the request until the endpoint takes it. Gives the reply, and the allowance that it had."""
        model, sent = self.model, text_of(messages)
        prompt_tokens, refuses = tokens_in(sent), set(model.refuses)
        thinking_seconds = min(model.thinking_tokens // TOKENS_A_SECOND, LONGEST_THINKING_SECONDS)
        if self.ledger:
            self.ledger.authorize(prompt_tokens + allowance)
        while True:
            try:
                response = transport.post(
                    model.base_url,
                    "/chat/completions",
                    model.api_key,
                    request_body(model.name, messages, schema, allowance, refuses),
                    seconds=self.timeout_seconds + thinking_seconds,
                    largest=LARGEST_REPLY,
                )
                if not (failed := error_in(response)):
                    reply = reply_in(response.body, prompt_tokens, allowance)
                    # Only now is it certain that these options were the trouble.
                    model.refuses, model.has_answered = refuses, True
                    return reply, allowance
            except (Unreachable, NeedsSetup, Unexplained):
                self._release()
                raise
            if cost := usage_in(response.body):
                self._record(cost)
            error = EndpointError(failed, model.api_key, sent)
            failure = error.failure()
            if isinstance(failure, CutOff):
                return Reply("", True, prompt_tokens, allowance, has_thought=True), allowance
            if _asks_too_much(error, allowance, prompt_tokens):
                allowance = allowance * 3 // 4
            elif isinstance(failure, Unexplained | Busy) and (option := refused_option(error, refuses)):
                refuses.add(option)
            else:
                # Such a verdict on the prompt shows that the endpoint works.
                model.has_answered |= type(failure) in (Refused, Overflow)
                self._release()
                raise failure

    def _count(self, messages: Messages) -> int:
        """Zero if the endpoint gives none, so that the reply which is being checked is not paid for again."""
        try:
            reply, _ = self._send(messages, _OK, COUNTING_ALLOWANCE)
        except (RateLimited, BadOutput, Refused):
            return 0
        self._record(reply)
        return reply.tokens_read

    def _release(self) -> None:
        if self.ledger:
            self.ledger.release()

    def _record(self, reply: Reply, key: str = "", *, usable: bool = False) -> None:
        if self.ledger:
            self.ledger.record(key, reply, usable=usable)


def ask_for_a_sign(model: ChatModel) -> None:
    """One tiny question. Raises ModelFailure."""
    chat = Chat(model)
    chat.timeout_seconds = TEST_SECONDS
    chat.ask("This is a connection test.", 'Say {"ok": true}', schema=_OK, max_tokens=50, parse=dict)


def frame(system: str, user: str, examples: Sequence[tuple[str, str]] = ()) -> Messages:
    """JSON mode demands the word "json" in the prompt, so the frame has it whatever the caller wrote."""
    messages = [{"role": "system", "content": f"{OWN_CALL} Reply in json.\n{system}"}]
    for question, answer in examples:
        messages += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    return [*messages, {"role": "user", "content": user}]


def _asks_too_much(error: EndpointError, allowance: int, prompt_tokens: int) -> bool:
    """Whether a smaller allowance is the remedy. Where the prompt is the larger part, splitting it is."""
    if allowance <= LEAST_ALLOWANCE:
        return False
    if error.is_overflow:
        return allowance > prompt_tokens and bool(COUNTS_REPLY.search(error.whole))
    return error.status in (400, 422) and bool(REPLY_LIMIT.search(error.words))


def _shortened(tokens_read: int) -> Overflow:
    return Overflow(
        f"The model's server read only {tokens_read:,} tokens of the prompt. Give the model a larger context."
    )
