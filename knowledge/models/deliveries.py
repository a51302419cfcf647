from django.db import models

from core.models import Project, Record, User
from knowledge.models.claims import Claim
from knowledge.models.items import Item


class Delivery(Record):
    """One occasion on which approved items were handed to a person's agent. It holds no text."""

    class Channel(models.TextChoices):
        SEARCH = "search"
        PULL = "pull"
        FIND = "find"
        HOOK = "hook"
        INSTRUCTIONS = "instructions"
        PACK = "pack"
        BRIEFING = "briefing"

    project = models.ForeignKey(Project, models.CASCADE, related_name="deliveries", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    channel = models.CharField(max_length=20, choices=Channel)
    # The conversation's `external_id`, where known. The conversation itself usually arrives later.
    conversation_key = models.CharField(max_length=500, blank=True)
    rendering_cid = models.CharField(max_length=64, blank=True)
    item_count = models.PositiveIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["project", "created_at"]),
            models.Index(fields=["user", "project", "created_at"]),
            models.Index(fields=["project", "conversation_key", "created_at"]),
        ]


class Serving(models.Model):
    """One wording in a delivery. There will be millions, so it is narrow and has two indexes."""

    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="servings", db_index=False)
    position = models.PositiveIntegerField()
    item = models.ForeignKey(Item, models.CASCADE, related_name="servings", db_index=False)
    claim = models.ForeignKey(Claim, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    # The delivery's time, copied so that an item's history needs no join.
    served_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["delivery", "position"]), models.Index(fields=["item", "served_at"])]
