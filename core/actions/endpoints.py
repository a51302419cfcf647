"""Configuring models. Conversation text goes to these addresses, so only the administrator may."""

from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction

from core import endpoints, jobs, vault
from core.access import require_administrator
from core.embeddings.remote import RemoteModel
from core.errors import Invalid, Unavailable
from core.llm.chat import ask_for_a_sign
from core.llm.failures import ModelFailure
from core.locks import take_turn
from core.models import EmbeddingEndpoint, Endpoint, EndpointHealth, User
from core.versions import State, require_version


def save_endpoint(
    user: User, *, name: str, base_url: str, model: str, api_key: str = "", context_tokens: int | None = None
) -> None:
    """With no key given, the stored one stays, unless the address changes."""
    require_administrator(user)
    if name == endpoints.EMBEDDED:
        raise Invalid("That name belongs to the embedded model.")
    if name == endpoints.DEFAULT and settings.LLM_BASE_URL:
        raise Invalid("The default model is set by GLEANWELL_LLM_BASE_URL. Choose another name.")
    _check_address(base_url)
    endpoint = Endpoint.objects.filter(name=name).first() or Endpoint(name=name)
    if api_key or endpoint.base_url != base_url:
        endpoint.sealed_api_key = vault.seal(api_key.encode())
    endpoint.base_url, endpoint.model, endpoint.context_tokens = base_url, model, context_tokens
    endpoint.save()
    jobs.wake()


def delete_endpoint(user: User, name: str) -> None:
    require_administrator(user)
    Endpoint.objects.filter(name=name).delete()


def try_endpoint(user: User, name: str) -> None:
    """Raises with the reason if it does not answer."""
    require_administrator(user)
    EndpointHealth.objects.update(retry_at=None)
    try:
        with endpoints.calling(name) as model:
            ask_for_a_sign(model)
    except ModelFailure as failure:
        endpoints.note_problem(name, str(failure))
        raise Unavailable(str(failure)) from None
    jobs.wake()


def use_embedding_endpoint(
    user: User, *, base_url: str, model: str, api_key: str = "", version: str | None = None
) -> None:
    """Saved only if it answers. Every item is then embedded again, in the background."""
    require_administrator(user)
    _check_address(base_url)
    try:
        centre = RemoteModel(base_url, api_key, model, timeout_seconds=30).find_centre()
    except Unavailable as problem:
        raise Invalid(problem.detail) from None
    fields = {
        "base_url": base_url,
        "model": model,
        "sealed_api_key": vault.seal(api_key.encode()),
        "centre": centre,
    }
    with transaction.atomic():
        _require_embedding_version(version)
        EmbeddingEndpoint.objects.update_or_create(id=1, defaults=fields)
    jobs.wake()


@transaction.atomic
def use_local_embeddings(user: User, version: str | None = None) -> None:
    require_administrator(user)
    if EmbeddingEndpoint.objects.exists():
        _require_embedding_version(version)
        EmbeddingEndpoint.objects.all().delete()
        jobs.wake()


def embedding_state() -> State:
    endpoint = EmbeddingEndpoint.objects.first()
    return (
        {"Base URL": endpoint.base_url, "Model": endpoint.model} if endpoint else {"Model": "the local model"}
    )


def _require_embedding_version(version: str | None) -> None:
    take_turn("gleanwell embedding model")
    require_version(version, embedding_state(), "The embedding model")


def _check_address(base_url: str) -> None:
    try:
        address = urlsplit(base_url)
    except ValueError:
        address = urlsplit("")
    if address.scheme not in ("http", "https") or not address.hostname or address.username:
        raise Invalid("The base URL must look like https://host/v1, with no user or password in it.")
