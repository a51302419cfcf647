from typing import Any

from django.db import transaction

from core.access import Actor
from core.identities import retire_key
from core.models import Key
from knowledge.actions.items import next_change


@transaction.atomic
def rotate_key(actor: Actor, key_id: Any) -> None:
    if retire_key(actor, key_id).kind == Key.Kind.PROJECT:
        # Every pulled item needs the new key's seal.
        actor.project.items.update(change=next_change(actor.project.id))
