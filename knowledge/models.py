from django.db import models
from django.db.models import Q

from core.models import Project, Record, User
from goals.models import Goal, GoalVersion
from knowledge.wording import Wording
from traces.models import Conversation, Message


class Tier(models.TextChoices):
    LOCAL = "local"
    TEAM = "team"
    COMMONS = "commons"


class Item(Record):
    """A stable id for one piece of knowledge. Its words are in its claims."""

    class Status(models.TextChoices):
        ACTIVE = "active"
        ARCHIVED = "archived"

    class Review(models.TextChoices):
        """How the item has fared on its way to the team. The review app writes it."""

        UNNOMINATED = "unnominated"
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"

    project = models.ForeignKey(Project, models.CASCADE, related_name="items", db_index=False)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # The goal version that first extracted it. Empty for an item that someone wrote.
    goal_version = models.ForeignKey(GoalVersion, models.RESTRICT, null=True, related_name="items")
    # Every goal that has found it.
    goals = models.ManyToManyField(Goal, related_name="items")
    # The wording that is shown and served.
    claim = models.ForeignKey("Claim", models.RESTRICT, related_name="+")
    type = models.CharField(max_length=20, default="semantic")
    tier = models.CharField(max_length=10, choices=Tier, default=Tier.LOCAL)
    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    review = models.CharField(max_length=20, choices=Review, default=Review.UNNOMINATED)
    review_reason = models.TextField(blank=True)
    reviewed_at = models.DateTimeField(null=True)
    # When to consider it for automatic nomination.
    nominate_at = models.DateTimeField(null=True)

    # Kept up as evidence arrives, so that the queue sorts without counting.
    confidence = models.FloatField(default=1)
    evidence_count = models.PositiveIntegerField(default=0)
    conversation_count = models.PositiveIntegerField(default=0)
    people_count = models.PositiveIntegerField(default=0)
    rank = models.FloatField(default=1)

    # The project's change counter when the wording, status or audience last changed.
    change = models.PositiveBigIntegerField(default=0)
    updated_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["project", "change"]),
            models.Index(fields=["project", "created_at", "id"]),
            models.Index(
                fields=["nominate_at"], condition=Q(nominate_at__isnull=False), name="items_to_nominate"
            ),
            models.Index(
                fields=["project", "reviewed_at"], condition=Q(review="rejected"), name="rejected_items"
            ),
        ]

    @property
    def is_served(self) -> bool:
        return self.tier != Tier.LOCAL and self.status == self.Status.ACTIVE


class Claim(Record):
    """One wording of an item. Never changed: an edit makes another."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="claims")
    title = models.CharField(max_length=200)
    content = models.TextField()
    tags = models.JSONField(default=list)
    # Empty when the extractor wrote it.
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # Equal for contents that differ only in case and spacing.
    fingerprint = models.CharField(max_length=64, db_index=True)

    @property
    def wording(self) -> Wording:
        return Wording(self.title, self.content, tuple(self.tags))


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
    start = models.PositiveIntegerField()
    speaker = models.CharField(max_length=10)
    correction = models.BooleanField(default=False)
    said_at = models.DateTimeField()
    trace_id = models.CharField(max_length=64, blank=True)
    span_id = models.CharField(max_length=64, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["item", "conversation"]),
            models.Index(fields=["item", "said_at"]),
            models.Index(fields=["item", "owner", "speaker"]),
        ]


class Relation(models.Model):
    class Kind(models.TextChoices):
        CONTRADICTS = "contradicts"

    source = models.ForeignKey(Item, models.CASCADE, related_name="relations_out")
    target = models.ForeignKey(Item, models.CASCADE, related_name="relations_in")
    kind = models.CharField(max_length=20, choices=Kind)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "target", "kind"], name="one_relation")]


class Embedding(models.Model):
    """Kept so that a restart need not compute every vector again."""

    claim = models.OneToOneField(Claim, models.CASCADE, primary_key=True, related_name="embedding")
    model = models.CharField(max_length=200)
    vector = models.BinaryField()
