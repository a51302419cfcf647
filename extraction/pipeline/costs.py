"""What reading a conversation would cost. The stages are rehearsed with no model, so the prompts are their own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from core.llm.chat import Chat, frame
from core.llm.model import ChatModel
from core.text import tokens_in
from extraction.pipeline import screening
from extraction.pipeline.examples import DIFFERENT_CASES
from extraction.pipeline.judge import SHORTLIST, compare
from extraction.pipeline.proposing import propose
from extraction.pipeline.reading import choose
from extraction.pipeline.shapes import Aim, Excerpt, Turn
from extraction.pipeline.windows import pack
from extraction.pipeline.wording import word

T = TypeVar("T")

# A large model's replies and merge judgements, as a share of its prompts.
OVERHEAD = 0.3
# What a chat template puts around each message. A small model's worked examples make dozens of them.
TOKENS_A_MESSAGE = 8
# Only the model can tell which messages pass screening, and how it will word them.
PASSING_SHARE = 1 / 3
ITEM_CHARS = 150
# The answers of a rehearsal. With these, a stage goes on to every question that a dull message is asked.
_ANSWERS = {
    "items": [],
    "mostly_in": "statements",
    "kind": "task",
    "contains": "task",
    "content": "A lesson.",
    "same_rule": False,
    "they_cover": DIFFERENT_CASES,
}


@dataclass(frozen=True)
class Call:
    messages: list[str]
    # How likely it is to be made.
    chance: float
    max_tokens: int

    @property
    def most_tokens(self) -> int:
        """What the call holds of the daily cap while it is open."""
        return tokens_in("\n".join(self.messages)) + self.max_tokens


def cost_of(calls: Sequence[Call], model: ChatModel) -> int:
    """In tokens, with replies and merging."""
    if not model.is_small:
        return round((1 + OVERHEAD) * sum(tokens_in(text) for call in calls for text in call.messages))
    # Its reply is about as long as the last example's.
    sizes = (
        call.chance * sum(tokens_in(text) + TOKENS_A_MESSAGE for text in [*call.messages, call.messages[-2]])
        for call in calls
    )
    return round(sum(sizes))


def calls_for(turns: Sequence[Turn], aim: Aim, model: ChatModel) -> list[Call]:
    chat, excerpts = _Rehearsal(model), choose(turns, aim).excerpts
    if not model.is_small:
        for window in pack(excerpts, model.window_chars):
            propose(window, aim, chat)
    elif excerpts:
        _rehearse_small(excerpts, aim, chat)
    return chat.calls


class _Rehearsal(Chat):
    def __init__(self, model: ChatModel) -> None:
        super().__init__(model)
        self.calls: list[Call] = []
        self.chance = 1.0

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
        self.calls.append(
            Call([one["content"] for one in frame(system, user, examples)], self.chance, max_tokens)
        )
        return parse({field: _ANSWERS.get(field) for field in schema["properties"]})


def _rehearse_small(excerpts: list[Excerpt], aim: Aim, chat: _Rehearsal) -> None:
    focus = screening.focus_of(aim, chat)
    windows = list(screening.messages_in(excerpts, focus, chat.model.window_chars))
    for window in windows:
        screening.screen(window, aim, focus, chat)
    chat.chance = PASSING_SHARE
    for window in windows:
        word(window, aim, chat)
        # As in a project that already has items near each new one.
        statement = window.excerpts[0].text[:ITEM_CHARS]
        compare(statement, [statement] * SHORTLIST, chat)
