"""Webhooks: a URL and a secret for each source."""

import json
import secrets
from io import BytesIO
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from core import vault
from core.access import Actor, get_or_refuse
from core.api.parsing import as_json
from core.errors import Conflict, Invalid
from core.roles import Ability
from traces import signatures
from traces.actions.files import Imported, import_file
from traces.actions.sources import Sender, note_refusal
from traces.actions.spans import receive_spans
from traces.loose import as_record
from traces.models import Channel, Delivery, Webhook
from traces.otlp import wire_json, wire_size

KEY_BYTES = 32


def webhooks_for(actor: Actor) -> QuerySet[Webhook]:
    actor.require(Ability.ADMINISTER)
    return actor.project.webhooks.order_by("created_at", "id")


def create_webhook(actor: Actor, name: str, secret: str = "") -> tuple[Webhook, str]:
    """With its secret, which is made here unless the source has one of its own."""
    actor.require(Ability.ADMINISTER)
    key = _key(secret)
    try:
        with transaction.atomic():
            webhook = actor.project.webhooks.create(name=name, sealed_key=vault.seal(key))
    except IntegrityError:
        raise Conflict(f"There is already a webhook named {name}.") from None
    return webhook, signatures.secret_of(key)


def replace_secret(actor: Actor, webhook_id: Any, secret: str = "") -> tuple[Webhook, str]:
    webhook, key = get_or_refuse(webhooks_for(actor), id=webhook_id), _key(secret)
    webhook.sealed_key = vault.seal(key)
    webhook.save(update_fields=["sealed_key"])
    return webhook, signatures.secret_of(key)


def delete_webhook(actor: Actor, webhook_id: Any) -> None:
    get_or_refuse(webhooks_for(actor), id=webhook_id).delete()


def sender_of(webhook: Webhook) -> Sender:
    return Sender(webhook.project, None, Channel.WEBHOOK, webhook.name)


def deliver(webhook: Webhook, message_id: str, body: bytes) -> Imported | None:
    """Stores a verified message. None if it was stored before. An unsigned message may have no id."""
    id_digest = vault.digest(message_id)
    if message_id and webhook.deliveries.filter(id_digest=id_digest).exists():
        return None
    document = _document(body)
    # The scheme suggests an envelope of `type`, `timestamp` and `data`.
    if "type" in document and "message" not in document and isinstance(document.get("data"), dict | list):
        body, document = json.dumps(document["data"]).encode(), as_record(document["data"])
    if wire_json.is_export(document):
        # Not as a file: the rest of a trace may come in other messages.
        wire_size.check_json(document)
        receive_spans(sender_of(webhook), wire_json.read(document))
        imported = Imported()
    else:
        imported = import_file(sender_of(webhook), BytesIO(body), message_id)
        if not (imported.added or imported.problem):
            note_refusal(
                sender_of(webhook), "no_messages", "A delivery had no message text that could be stored."
            )
    if imported.problem:
        raise imported.problem
    # Last, so that a failed delivery can be retried. Two at once are safe, as storing can be repeated.
    if message_id:
        Delivery.objects.bulk_create([Delivery(webhook=webhook, id_digest=id_digest)], ignore_conflicts=True)
    return imported


def _key(secret: str) -> bytes:
    return signatures.key_of(secret) if secret else secrets.token_bytes(KEY_BYTES)


def _document(body: bytes) -> dict[str, Any]:
    """Empty for JSON Lines, or for damage, which reading it as a file explains."""
    try:
        return as_record(as_json(body))
    except Invalid:
        return {}
