"""Noticing that a server dropped part of a prompt to fit its context, as Ollama does without a word.

Tokenizers differ, and some endpoints make their counts up, so a low count only raises the doubt. What settles it
is that the count stays the same for a longer prompt, and yet is small for a tiny one.
"""

import math
import re
from collections.abc import Callable

from core.llm.model import ChatModel
from core.llm.options import Messages, text_of
from core.marks import OWN_CALL
from core.text import tokens_in

# Few tokenizers fit more into a token, in any script, once runs of one character are left out.
MOST_CHARS_A_TOKEN = 6
SMALLEST_CONTEXT = 500
# Contexts are multiples of these, and a server keeps its context or half of it, give or take a few tokens.
ROUND_SIZES, NEAR = (1024, 1000), 5
PADDING_WORDS = 40
_TINY = [
    {"role": "system", "content": f"{OWN_CALL} Reply in json. This is a connection test."},
    {"role": "user", "content": 'Say {"ok": true}'},
]


class ShorteningCheck:
    """`count` sends a prompt, and gives the endpoint's count of its tokens or zero."""

    def __init__(self, model: ChatModel, count: Callable[[Messages], int]) -> None:
        self.model, self.count = model, count
        # The count of a prompt that was shortened, and the estimated size of the smallest such prompt.
        self.limit = 0
        self.too_long = math.inf

    def would_be_shortened(self, messages: Messages) -> bool:
        return tokens_in(text_of(messages)) >= self.too_long

    def was_shortened(self, messages: Messages, tokens_read: int) -> bool:
        if tokens_read < SMALLEST_CONTEXT or tokens_read == self.model.made_up_count:
            return False
        text = text_of(messages)
        is_low = tokens_read < len(re.sub(r"(?s)(.)\1++", r"\1", text)) / MOST_CHARS_A_TOKEN
        is_round = any((tokens_read + NEAR) % size <= 2 * NEAR for size in ROUND_SIZES)
        if not (is_low or (is_round and tokens_read < 2 * tokens_in(text))):
            return False
        if not (is_low and tokens_read == self.limit) and not self._is_limit(messages, tokens_read, is_low):
            return False
        self.limit, self.too_long = tokens_read, min(self.too_long, tokens_in(text))
        return True

    def _is_limit(self, messages: Messages, tokens_read: int, is_low: bool) -> bool:
        if not self.limit and self.count(_TINY) == tokens_read:
            self.model.made_up_count = tokens_read
            return False
        padding = "".join(f" {number}" for number in range(PADDING_WORDS))
        longer = self.count([*messages[:-1], {"role": "user", "content": messages[-1]["content"] + padding}])
        return abs(longer - tokens_read) < PADDING_WORDS / 4 if longer else is_low
