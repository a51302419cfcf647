"""The chat models and the embedding model, each asked one tiny question."""

from contextlib import suppress

from core import endpoints
from core.embedded import catalogue
from core.embedded import state as embedded
from core.embeddings import local
from core.errors import Unavailable
from core.llm.chat import ask_for_a_sign
from core.llm.failures import Busy, ModelFailure, NeedsSetup
from core.llm.model import embedded_model
from gleanwell.monitoring.doctor import Finding
from goals.models import Goal
from knowledge.vectors import chosen_model

_CHOOSE = "Set GLEANWELL_LLM_BASE_URL, _MODEL and _API_KEY, or save the model under Settings → Models."


def others_in_use() -> list[str]:
    names = Goal.objects.filter(status=Goal.Status.ACTIVE).values_list("current__model", flat=True)
    return sorted(set(names) - {endpoints.DEFAULT})


def chat_on_record(name: str) -> Finding:
    """The pages and the API show the outcome too, as they do for the Test button."""
    finding = chat(name)
    # A model that is not set up, or not running, shows that by itself.
    with suppress(Unavailable):
        if finding.status == "ok":
            endpoints.note_answer(name)
        elif finding.status == "failed" and (
            not endpoints.is_embedded(name) or embedded.status().phase == "ready"
        ):
            endpoints.note_problem(name, finding.detail)
    return finding


def chat(name: str) -> Finding:
    try:
        if not endpoints.is_embedded(name):
            ask_for_a_sign(endpoints.sizes_of(name))
        elif (now := embedded.status()).phase == "ready":
            ask_for_a_sign(embedded_model(now.base_url, now.api_key, now.model))
        else:
            return _embedded_not_ready(now)
    except (NeedsSetup, Unavailable) as failure:
        return Finding("failed", str(failure), _CHOOSE)
    except ModelFailure as failure:
        if type(failure) is Busy and endpoints.is_embedded(name):
            remedy = "It answers one question at a time. Run this again when extraction has finished."
            return Finding("warning", str(failure), remedy)
        return Finding("failed", str(failure), "Check that the endpoint is up, and its base URL.")
    return Finding("ok", f"A test question to {endpoints.describe(name)} was answered.")


def embedding() -> Finding:
    try:
        model = chosen_model()
        if isinstance(model, local.LocalModel) and not model.is_ready():
            remedy = "A running server fetches it. Its log says if it cannot; HF_ENDPOINT names a mirror."
            return Finding(
                "warning", f"{model.name} is not on this machine, so search goes by keywords.", remedy
            )
        model.embed(["This is a connection test."])
    except Unavailable as problem:
        return Finding(
            "failed", problem.detail, "Check it under Settings → Search. Meanwhile search goes by keywords."
        )
    if model == local.SMALL != local.wanted():
        return Finding("ok", f"{model.name} works, and stands in until {local.wanted().name} is fetched.")
    return Finding("ok", f"{model.name} works.")


def _embedded_not_ready(now: embedded.Status) -> Finding:
    """Asking it would start a download of gigabytes, or load as much."""
    if now.phase in ("stopped", "failed"):
        return Finding("failed", now.detail, f"Only `gleanwell serve` runs it. To use another: {_CHOOSE}")
    catalogue.chosen()
    if now.phase == "idle":
        return Finding(
            "skipped", f"{now.detail} It is {'' if catalogue.is_fetched() else 'not yet '}on this machine."
        )
    return Finding("warning", now.detail, "Extraction waits until it is ready.")
