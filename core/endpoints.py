"""From a model's name to an endpoint that can be called now, or the reason why there is none."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone

from core import vault
from core.embedded import state as embedded
from core.errors import Invalid, Unavailable
from core.llm.chat import ask_for_a_sign
from core.llm.failures import BadOutput, Busy, NeedsSetup, RateLimited, Refused, Unexplained
from core.llm.model import ChatModel, embedded_model
from core.models import Endpoint, EndpointHealth

DEFAULT = "default"
EMBEDDED = "embedded"
# How long an endpoint that needs set-up is left alone before one call tries it again.
SETUP_PAUSE = timedelta(seconds=30)
LONGEST_RETRY_AFTER = 3600
# Past this many failures the endpoint is taken to be down, and is left alone for twice as long each time.
STRAY_FAILURES = 2
LONGEST_OUTAGE_PAUSE = 30
_ANSWERED: dict[str, Any] = {"has_answered": True, "problem": "", "retry_at": None, "failures": 0}

# The same object while the embedded model runs, so that what calls learn about it is kept.
_served = lru_cache(maxsize=1)(embedded_model)


class Obstacle(Unavailable):
    """Why no model call can be made now. Work waits for it to clear."""

    code = "extractor_unavailable"

    def __init__(self, detail: str, *, seconds: float, code: str | None = None) -> None:
        super().__init__(detail, code=code)
        self.seconds = seconds


@dataclass(frozen=True)
class Status:
    # A model is ready only once it has answered, and until it next fails.
    code: Literal["ready", "untested", "extractor_unavailable"]
    detail: str = ""
    # Progress, while the embedded model is being fetched.
    done: int = 0
    total: int = 0

    @property
    def is_unavailable(self) -> bool:
        return self.code == Obstacle.code

    @property
    def label(self) -> str:
        return {"ready": "ready", "untested": "not tested"}.get(self.code, "unavailable")


def model_names() -> list[str]:
    return [
        DEFAULT,
        EMBEDDED,
        *Endpoint.objects.exclude(name=DEFAULT).order_by("name").values_list("name", flat=True),
    ]


def check_model_name(name: str | None) -> str:
    if name in model_names():
        return str(name)
    if not name or name == settings.LLM_MODEL:
        return DEFAULT
    raise Invalid(
        f"No model named {name} is configured. Choose from: {', '.join(model_names())}.", code="unknown_model"
    )


def is_embedded(name: str) -> bool:
    if name != DEFAULT:
        return name == EMBEDDED
    return not settings.LLM_BASE_URL and not Endpoint.objects.filter(name=DEFAULT).exists()


def distance_of(name: str) -> int:
    """The best hint of who pays: 0 for the embedded model, 1 on this machine or unknown, 2 elsewhere."""
    if is_embedded(name):
        return 0
    try:
        return 1 if urlsplit(_external(name).base_url).hostname in ("localhost", "127.0.0.1", "::1") else 2
    except Unavailable:
        return 1


def sizes_of(name: str) -> ChatModel:
    """Enough of the model to estimate with, even while it cannot be called."""
    return embedded_model("", "", EMBEDDED) if is_embedded(name) else _external(name)


def describe(name: str) -> str:
    if is_embedded(name):
        return "the embedded model"
    try:
        model = _external(name)
    except Unavailable:
        return "not set up"
    return f"{model.name} at {urlsplit(model.base_url).hostname}"


def status_of(name: str) -> Status:
    if is_embedded(name) and (now := embedded.status()).phase != "ready":
        return Status(
            "untested" if now.phase == "idle" else "extractor_unavailable", now.detail, now.done, now.total
        )
    try:
        health = _health_of(name)
    except Unavailable as error:
        return Status("extractor_unavailable", error.detail)
    if health.problem:
        return Status("extractor_unavailable", health.problem)
    return Status("ready") if health.has_answered else Status("untested", "It has not answered a call yet.")


@contextmanager
def calling(name: str, *, is_first_try: bool = False) -> Iterator[ChatModel]:
    """Gives the model to call, and remembers what the calls show about it. Raises Obstacle.

    Only first tries can show that the endpoint is down. A request that fails again may itself be at fault.
    """
    if is_embedded(name):
        model = _running_embedded()
        model.has_answered = False
        yield model
        if model.has_answered:
            note_answer(name)
        return
    model = _external(name)
    health = _health(model)
    if health.retry_at and (wait := (health.retry_at - timezone.now()).total_seconds()) > 0:
        raise Obstacle(health.problem, seconds=wait)
    model.refuses, model.thinking_tokens = set(health.refuses), health.thinking_tokens
    model.made_up_count = health.made_up_count
    learned: dict[str, Any] = {}
    try:
        try:
            yield model
        except Unexplained:
            _check_that_it_answers(model)
            raise
    except NeedsSetup as failure:
        learned = {"problem": f"The model needs set-up. {failure}", "retry_at": timezone.now() + SETUP_PAUSE}
        raise Obstacle(learned["problem"], seconds=SETUP_PAUSE.total_seconds()) from None
    except Busy as failure:
        learned = {"problem": str(failure), "failures": health.failures + is_first_try}
        if pause := _pause_after(failure, learned["failures"] if is_first_try else 0):
            learned["retry_at"] = timezone.now() + timedelta(seconds=pause)
        raise
    finally:
        _remember(model, health, learned)


def note_problem(name: str, problem: str) -> None:
    """The model shows it until a call is answered."""
    _update(_health_of(name), {"problem": problem})


def note_answer(name: str) -> None:
    _update(_health_of(name), _ANSWERED)


def mark_untested(name: str) -> None:
    """An address, model and key that worked once may no longer do so when they are entered again."""
    _update(_health_of(name), _ANSWERED | {"has_answered": False})


def _check_that_it_answers(model: ChatModel) -> None:
    """An endpoint that refuses even a harmless question refuses everything."""
    try:
        with suppress(BadOutput):
            ask_for_a_sign(model)
    except Refused as refusal:
        raise NeedsSetup(str(refusal)) from None


def _remember(model: ChatModel, health: EndpointHealth, learned: dict[str, Any]) -> None:
    if model.has_answered:
        learned = _ANSWERED | learned
    learned |= {
        "refuses": sorted(model.refuses),
        "thinking_tokens": model.thinking_tokens,
        "made_up_count": model.made_up_count,
    }
    _update(health, learned)


def _update(health: EndpointHealth, learned: dict[str, Any]) -> None:
    """Only what has changed is written, as other workers learn at the same time."""
    if changed := {name: value for name, value in learned.items() if value != getattr(health, name)}:
        EndpointHealth.objects.update_or_create(fingerprint=health.fingerprint, defaults=changed)


def _pause_after(failure: Busy, failures: int) -> float:
    """For everything that uses the endpoint."""
    if failure.retry_after:
        return min(failure.retry_after, LONGEST_RETRY_AFTER)
    if failures > STRAY_FAILURES:
        return min(1 << (failures - STRAY_FAILURES), LONGEST_OUTAGE_PAUSE)
    return 1 if isinstance(failure, RateLimited) else 0


def _running_embedded() -> ChatModel:
    now = embedded.status()
    if now.phase != "ready":
        embedded.request()
        raise Obstacle(now.detail, seconds=1 if now.phase in ("idle", "loading") else 3)
    return _served(now.base_url, now.api_key, now.model)


def _external(name: str) -> ChatModel:
    if name == DEFAULT and settings.LLM_BASE_URL:
        if not settings.LLM_MODEL:
            raise Obstacle("GLEANWELL_LLM_BASE_URL is set, but GLEANWELL_LLM_MODEL is not.", seconds=30)
        return ChatModel(settings.LLM_BASE_URL, settings.LLM_API_KEY, settings.LLM_MODEL)
    endpoint = Endpoint.objects.filter(name=name).first()
    if not endpoint:
        raise Obstacle(f"The model {name} was removed. Choose another, or have it added again.", seconds=30)
    try:
        model = ChatModel(endpoint.base_url, vault.unseal(endpoint.sealed_api_key).decode(), endpoint.model)
    except Unavailable as problem:
        raise Obstacle(problem.detail, seconds=30, code=problem.code) from None
    if tokens := endpoint.context_tokens:
        # About half the context, leaving the rest for the instructions and the reply.
        return replace(model, context_tokens=tokens, window_chars=min(model.window_chars, tokens * 3 // 2))
    return model


def _health_of(name: str) -> EndpointHealth:
    return _health(sizes_of(name))


def _health(model: ChatModel) -> EndpointHealth:
    fingerprint = vault.digest("\n".join([model.base_url, model.name, model.api_key]))
    return EndpointHealth.objects.filter(fingerprint=fingerprint).first() or EndpointHealth(fingerprint)
