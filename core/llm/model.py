"""What one chat model is and can do. Differences between models are data, not code."""

from dataclasses import dataclass, field

EMBEDDED_CONTEXT_TOKENS = 4096
EMBEDDED_WINDOW_CHARS = 700


@dataclass
class ChatModel:
    base_url: str
    api_key: str = field(repr=False)
    name: str
    context_tokens: int = 32_000
    # The most conversation text to put in one prompt. Small models read short passages best.
    window_chars: int = 24_000
    timeout_seconds: float = 120
    # A small model is asked one simple question at a time, with worked examples.
    is_small: bool = False
    # Request options that the endpoint has refused, learned from its errors.
    refuses: set[str] = field(default_factory=set)
    # Room for thinking beside each answer, learned from replies that were cut off.
    thinking_tokens: int = 0
    # The count of prompt tokens that the endpoint reports whatever the prompt, if it does.
    made_up_count: int = 0
    has_answered: bool = False


def embedded_model(base_url: str, api_key: str, name: str) -> ChatModel:
    return ChatModel(
        base_url,
        api_key,
        name,
        context_tokens=EMBEDDED_CONTEXT_TOKENS,
        window_chars=EMBEDDED_WINDOW_CHARS,
        timeout_seconds=900,
        is_small=True,
    )
