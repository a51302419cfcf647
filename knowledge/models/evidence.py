import uuid

from django.db import models
from django.db.models import Q

from core.models import User
from knowledge.models.items import Item
from knowledge.statements import quote_digest
from traces.models import Conversation, Message


class Evidence(models.Model):
    """A verbatim quote. It is a copy, so that it outlives its conversation."""

    class Audience(models.TextChoices):
        OWNER = "owner"
        REVIEWERS = "reviewers"
        EVERYONE = "everyone"

    item = models.ForeignKey(Item, models.CASCADE, related_name="evidence", db_index=False)
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="evidence")
    message = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="evidence")
    # The conversation's owner, who may not be the item's.
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    audience = models.CharField(max_length=10, choices=Audience)
    quote = models.TextField()
    salt = models.UUIDField(default=uuid.uuid4)
    start = models.PositiveIntegerField()
    speaker = models.CharField(max_length=10)
    # When it turned out to be a program's text, and not its first speaker's. It then counts for nothing.
    misattributed_at = models.DateTimeField(null=True)
    correction = models.BooleanField(default=False)
    said_at = models.DateTimeField()
    trace_id = models.CharField(max_length=64, blank=True)
    span_id = models.CharField(max_length=64, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["item", "conversation"]),
            models.Index(fields=["item", "said_at"]),
            models.Index(fields=["item", "owner", "speaker"]),
            models.Index(
                fields=["item"], condition=Q(misattributed_at__isnull=False), name="misattributed_quotes"
            ),
        ]

    @property
    def digest(self) -> str:
        return quote_digest(self.salt.hex, self.quote)


class PurgedQuote(models.Model):
    """The tombstone of a quote that a claim may name."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="purged_quotes")
    digest = models.CharField(max_length=64)
