"""Why a model call failed. Each kind calls for a different remedy."""

from typing import Any


class ModelFailure(Exception):
    pass


class NeedsSetup(ModelFailure):
    """A wrong key, an unknown model or a spent quota: nothing works until a person acts."""


class Busy(ModelFailure):
    """Down, overloaded or hanging: the same request may work later."""

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Unreachable(Busy):
    """The request was never sent."""


class RateLimited(Busy):
    """Every request would get the same answer for now."""


class Refused(ModelFailure):
    """The endpoint will not take this particular request."""


class Unexplained(Refused):
    """The endpoint's words do not tell whether it refuses this request or all of them."""


class Overflow(ModelFailure):
    """The prompt is too long for the model: send less."""


class BadOutput(ModelFailure):
    """The reply is not the JSON that was asked for."""


class CutOff(BadOutput):
    """The reply hit the length limit. `partial` holds what was written before that."""

    def __init__(self, partial: dict[str, Any]) -> None:
        super().__init__("The model's reply was cut off at its length limit.")
        self.partial = partial
