"""Configuring models. Conversation text goes to these addresses, so only the administrator may."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from core import endpoints, jobs, vault
from core.access import require_administrator
from core.embedded import state as embedded
from core.embeddings.remote import RemoteModel
from core.errors import Conflict, Invalid, Unavailable
from core.llm.chat import ask_for_a_sign
from core.llm.failures import ModelFailure
from core.locks import take_turn
from core.models import EmbeddingEndpoint, Endpoint, EndpointHealth, User
from core.versions import State, require_version

SEND_KEY, DELETE_KEY = "send", "delete"


@transaction.atomic
def save_endpoint(
    user: User,
    *,
    name: str,
    base_url: str,
    model: str,
    api_key: str = "",
    context_tokens: int | None = None,
    stored_key: str = "",
    seen: str | None = None,
) -> None:
    """With no key given, the stored one stays. If the host changes, `stored_key` must say SEND_KEY or DELETE_KEY."""
    require_administrator(user)
    if name == endpoints.EMBEDDED:
        raise Invalid("That name belongs to the embedded model. Choose another name.")
    if name == endpoints.DEFAULT and settings.LLM_BASE_URL:
        raise Invalid("The default model is set by GLEANWELL_LLM_BASE_URL. Choose another name.")
    _check_address(base_url)
    endpoint = Endpoint.objects.select_for_update().filter(name=name).first() or Endpoint(name=name)
    old_key = stored_key_of(endpoint)
    key = api_key or ("" if stored_key == DELETE_KEY else old_key)
    is_same_target = (endpoint.base_url, endpoint.model, old_key) == (base_url, model, key)
    if is_same_target and endpoint.context_tokens == context_tokens:
        return
    require_version(seen, endpoint.state, "This model")
    if key and not api_key and stored_key != SEND_KEY and not _is_same_host(endpoint.base_url, base_url):
        raise Invalid(
            f"The stored key was given for {_host_of(endpoint.base_url)}, and the new URL is at {_host_of(base_url)}."
            " Type a key for it, or choose under Stored key whether to send the old key there or delete it."
        )
    if key is None:
        raise Invalid("The stored key cannot be read. Type the key again, or choose to delete it.")
    if key != old_key:
        endpoint.key_changed_at = timezone.now()
    endpoint.sealed_api_key = vault.seal(key.encode())
    endpoint.base_url, endpoint.model, endpoint.context_tokens = base_url, model, context_tokens
    endpoint.save()
    if not is_same_target:
        endpoints.mark_untested(name)
    jobs.wake()


def add_endpoint(user: User, *, name: str, **fields: Any) -> None:
    require_administrator(user)
    if Endpoint.objects.filter(name=name).exists():
        raise Conflict(f"A model named {name} already exists. Choose another name, or edit that model.")
    save_endpoint(user, name=name, **fields)


def stored_key_of(endpoint: Endpoint) -> str | None:
    """None if it was sealed with a secret key that this server lacks."""
    try:
        return vault.unseal(endpoint.sealed_api_key).decode() if endpoint.sealed_api_key else ""
    except Unavailable:
        return None


@transaction.atomic
def delete_endpoint(user: User, name: str, seen: str | None = None) -> None:
    require_administrator(user)
    if endpoint := Endpoint.objects.select_for_update().filter(name=name).first():
        require_version(seen, endpoint.state, "This model")
        endpoint.delete()
        jobs.wake()


def try_endpoint(user: User, name: str) -> None:
    """Raises with the reason if it does not answer."""
    require_administrator(user)
    if endpoints.is_embedded(name) and embedded.status().phase == "idle":
        embedded.request()
        raise Unavailable(
            "It is starting now, and is downloaded the first time. Test it again once it has loaded."
        )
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
        is_valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or address.username:
        raise Invalid("The base URL must look like https://host/v1, with no user or password in it.")


def _host_of(base_url: str) -> str:
    address = urlsplit(base_url)
    host = address.netloc.lower().removesuffix(":443" if address.scheme == "https" else ":80")
    return f"{address.scheme}://{host}"


def _is_same_host(old_url: str, new_url: str) -> bool:
    """Another port may be another program, and a move from https to http would send the key in the clear."""
    old = _host_of(old_url)
    return _host_of(new_url) in (old, old.replace("http://", "https://"))
