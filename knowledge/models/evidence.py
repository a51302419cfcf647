import uuid

from django.db import models
from django.db.models import Q

from core.marks import BLACK
from core.models import User
from core.models.base import index_where_set
from goals.models import GoalVersion
from knowledge.models.items import Item
from knowledge.statements import quote_digest
from knowledge.wording import LONGEST_TITLE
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
    # A reviewer keeps it from other members, whatever its audience.
    is_withheld = models.BooleanField(default=False)
    # When a reviewer chose to show it in spite of what had been edited out of the item until then.
    cleared_at = models.DateTimeField(null=True)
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

    # What it takes to undo a merge. The wording was extracted from the quote, and is as private. No page shows it.
    lesson_title = models.CharField(max_length=LONGEST_TITLE, blank=True)
    lesson_content = models.TextField(blank=True)
    confidence = models.FloatField(null=True)
    found_by = models.ManyToManyField(GoalVersion, related_name="+")
    # The item that it belonged to, or would have joined, had that not been merged or replaced.
    merged_from = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+", db_index=False)

    class Meta:
        indexes = [
            models.Index(fields=["item", "conversation"]),
            models.Index(fields=["item", "said_at"]),
            models.Index(fields=["item", "owner", "speaker"]),
            models.Index(
                fields=["item"], condition=Q(misattributed_at__isnull=False), name="misattributed_quotes"
            ),
            index_where_set("merged_from", "merged_quotes"),
        ]

    @property
    def digest(self) -> str:
        return quote_digest(self.salt.hex, self.quote)

    @property
    def digests(self) -> set[str]:
        """With those that it had before a text was erased from it, which claims may still name."""
        earlier = self.earlier_digests.values_list("digest", flat=True) if BLACK in self.quote else ()
        return {self.digest, *earlier}

    def is_source_of(self, item: Item) -> bool:
        """Whether the item was made from this quote, which its claims then name."""
        return not self.digests.isdisjoint(item.source_digests)


class Split(models.Model):
    """A person found that `lesson` is no repeat of `item`, so its words are not merged into that item again."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    # Empty until a sweep has split a quote that an earlier release only struck out.
    lesson = models.ForeignKey(Item, models.CASCADE, null=True, related_name="+")
    # The ids that the quote and its repeat had, by which a request that is sent twice is known.
    quote_id = models.BigIntegerField(null=True, db_index=True)
    repeat_id = models.BigIntegerField(null=True, db_index=True)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")


class PurgedQuote(models.Model):
    """The tombstone of a quote that a claim may name."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="purged_quotes")
    digest = models.CharField(max_length=64)
    # The quote as it is now, if only some of its text was erased.
    successor = models.ForeignKey(Evidence, models.SET_NULL, null=True, related_name="earlier_digests")
