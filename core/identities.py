"""Who signs: people, their agents, each project and its extractor, and the commons."""

import secrets
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from core import signing, vault
from core.access import Actor, get_or_refuse, require_administrator
from core.actions.projects import audit, lock_project
from core.errors import Conflict, Forbidden, Invalid
from core.models import Key
from core.redaction import redact
from core.roles import Ability
from core.signing import Envelope, Signer


@dataclass(frozen=True)
class Identity:
    kind: str
    project_id: Any = None
    user_id: int | None = None
    agent: str = ""

    def __str__(self) -> str:
        return f"{self.kind}/{self.project_id}/{self.user_id}/{self.agent}"


@dataclass(frozen=True)
class Signed:
    key_id: Any
    envelope: Envelope

    @property
    def columns(self) -> dict[str, Any]:
        """For a model that holds a signed record."""
        return {"key_id": self.key_id, "body": self.envelope["body"], "signature": self.envelope["signature"]}


COMMONS = Identity(Key.Kind.COMMONS)


def identity_of(actor: Actor) -> Identity:
    kind = Key.Kind.AGENT if actor.agent else Key.Kind.PERSON
    return Identity(kind, actor.project.id, actor.user.id, actor.agent)


def extractor_of(project_id: Any) -> Identity:
    return Identity(Key.Kind.EXTRACTOR, project_id)


def project_itself(project_id: Any) -> Identity:
    return Identity(Key.Kind.PROJECT, project_id)


def sign(identity: Identity, context: str, **fields: Any) -> Signed:
    key_id, signer = signer_of(identity)
    return Signed(key_id, signer.sign(context, **fields))


def signer_of(identity: Identity) -> tuple[Any, Signer]:
    """The key that the server holds for it, made at first use. Only unsealing is cached, so rotation is seen."""
    in_use = Key.objects.filter(identity=str(identity), sealed_seed__isnull=False).values_list(
        "id", "sealed_seed"
    )
    while not (found := list(in_use.all())):
        Key.objects.bulk_create([_new_key(identity)], ignore_conflicts=True)
    [(key_id, sealed)] = found
    return key_id, _unsealed(bytes(sealed or b""))


def chain_of(identity: Identity) -> tuple[dict[str, Any], Signer]:
    """Its keys in the form that `signing.keys_in` reads, and the last of them."""
    signer_of(identity)
    keys = list(Key.objects.filter(identity=str(identity)).order_by("created_at"))
    chain = {"first": keys[0].address, "successions": [key.succession for key in keys[:-1]]}
    return chain, _unsealed(bytes(keys[-1].sealed_seed or b""))


def accept(actor: Actor, context: str, envelope: Any) -> Signed:
    """A record that a client signed. Its author is whoever registered the key, and that must be the caller."""
    body = signing.verify(context, envelope)
    key = actor.project.keys.filter(address=body["author"], is_clients=True, user=actor.user).first()
    if not key or key.retired_at:
        raise Forbidden(
            f"{body['author']} is not a key of yours that is in use. Register it at /api/v1/keys.",
            code="unknown_key",
        )
    if context == "verdict" and key.agent:
        raise Forbidden("An agent's key cannot sign a verdict.", code="agent_cannot_decide")
    texts = [body.get("statement", ""), body.get("basis", ""), *body.get("topics", ())]
    texts += [text or "" for ref in body.get("refs", ()) for text in ref.values()]
    if any(redact(text) != text for text in texts):
        raise Invalid(
            f"The {context} holds a secret, and redacting it would break the signature. Remove it and sign again.",
            code="holds_secret",
        )
    return Signed(key.id, envelope)


def keys_for(actor: Actor) -> QuerySet[Key]:
    actor.require(Ability.READ)
    # People look for this one before their first pull.
    signer_of(project_itself(actor.project.id))
    keys = Key.objects.filter(Q(project=actor.project) | Q(kind=Key.Kind.COMMONS))
    return keys.select_related("user").order_by("created_at", "id")


@transaction.atomic
def register_key(actor: Actor, address: str, agent: str = "") -> tuple[Key, bool]:
    """A key that the actor, or their agent, keeps to themselves."""
    actor.require(Ability.CONTRIBUTE)
    signing.public_key(address)
    lock_project(actor.project)
    agent = actor.agent or agent
    identity = Identity(Key.Kind.AGENT if agent else Key.Kind.PERSON, actor.project.id, actor.user.id, agent)
    key, created = Key.objects.get_or_create(
        project=actor.project,
        address=address,
        defaults={**vars(identity), "identity": str(identity), "is_clients": True},
    )
    if key.identity != str(identity) or key.retired_at or not key.is_clients:
        raise Conflict(
            "That key is already known here, as another identity's or as retired.", code="key_taken"
        )
    return key, created


@transaction.atomic
def retire_key(actor: Actor, key_id: Any) -> Key:
    """A key that the server holds is replaced by a new one, and its secret half is destroyed."""
    lock_project(actor.project)
    key = get_or_refuse(keys_for(actor).select_for_update(of=["self"], no_key=True), id=key_id)
    if key.kind == Key.Kind.COMMONS:
        require_administrator(actor.user)
    elif key.user_id != actor.user.id:
        actor.require(Ability.ADMINISTER)
    if key.retired_at:
        return key
    sealed, key.sealed_seed, key.retired_at = key.sealed_seed, None, timezone.now()
    key.save()
    if sealed:
        successor = _new_key(Identity(key.kind, key.project_id, key.user_id, key.agent))
        successor.save()
        key.succession = _unsealed(bytes(sealed)).sign(
            "succession", successor=successor.address, issued_at=signing.timestamp()
        )
        key.save()
    audit(actor, "retired key", key.address)
    return key


def _new_key(identity: Identity) -> Key:
    # Raises under the wrong secret key, which would seal the new signing key beyond the right one's reach.
    if oldest := Key.objects.filter(sealed_seed__isnull=False).order_by("created_at").first():
        vault.unseal(oldest.sealed_seed or b"")
    seed = secrets.token_bytes(32)
    return Key(
        **vars(identity), identity=str(identity), address=Signer(seed).address, sealed_seed=vault.seal(seed)
    )


@lru_cache(maxsize=1024)
def _unsealed(sealed: bytes) -> Signer:
    return Signer(vault.unseal(sealed))
