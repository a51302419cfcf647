from typing import Any

from django.db import transaction
from django.db.models import F, Max, Min

from core.access import Actor
from core.identities import retire_key
from core.models import Key
from knowledge.actions.items import next_change
from knowledge.models import Tier


@transaction.atomic
def rotate_key(actor: Actor, key_id: Any) -> None:
    if retire_key(actor, key_id).kind == Key.Kind.PROJECT:
        # Every pulled item needs the new key's seal.
        items = actor.project.items.exclude(tier=Tier.LOCAL)
        first, last = items.aggregate(first=Min("change", default=0), last=Max("change", default=0)).values()
        # Moved up together, as no two may share a number.
        items.update(change=F("change") + next_change(actor.project.id, last - first + 1) - last)
