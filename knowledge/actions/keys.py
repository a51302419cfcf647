from typing import Any

from django.db import transaction

from core.access import Actor
from core.identities import retire_key
from core.models import Key
from knowledge.actions.items import next_change
from knowledge.models import Item, Tier


@transaction.atomic
def rotate_key(actor: Actor, key_id: Any) -> None:
    if retire_key(actor, key_id).kind == Key.Kind.PROJECT:
        # Every pulled item needs the new key's seal.
        items = list(actor.project.items.exclude(tier=Tier.LOCAL).only("id", "project"))
        last = next_change(actor.project.id, len(items) + 1)
        for number, item in enumerate(items):
            item.change = last - number
        Item.objects.bulk_update(items, ["change"], batch_size=200)
