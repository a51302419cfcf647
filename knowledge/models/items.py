from functools import cached_property

from django.db import models
from django.db.models import Q

from core.models import Project, Record, User
from core.versions import State
from goals.models import Goal, GoalVersion
from knowledge.layout import Statement
from knowledge.statements import quotes_in


class Tier(models.TextChoices):
    LOCAL = "local"
    TEAM = "team"
    COMMONS = "commons"


# The lists that people browse. Each has its index.
SHELVES = {
    "approved": Q(review="approved", status="active"),
    "unreviewed": (Q(review="unnominated") | Q(review="pending")) & Q(status="active"),
    "rejected": Q(review="rejected", status="active"),
    "archived": Q(status="archived"),
}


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
    # When to consider it for automatic nomination to the next tier, and to place it in the queue again.
    nominate_at = models.DateTimeField(null=True)
    # When something happened that may change which of its quotes are repeats. The recurrence app clears it.
    recount_at = models.DateTimeField(null=True)
    # When something that it refers to was last reported changed.
    refs_changed_at = models.DateTimeField(null=True)
    # Its id on the machine that its owner pushed it from.
    pushed_as = models.UUIDField(null=True, db_index=True)
    # A purged item stays as a tombstone: archived, with no words, and shown nowhere.
    purged_at = models.DateTimeField(null=True)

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
            # Answers whether an item is the project's without reading it.
            models.Index(fields=["project", "id"], name="items_by_id"),
            models.Index(fields=["project", "owner", "id"], name="own_items"),
            models.Index(fields=["project", "created_at", "id"]),
            models.Index(
                fields=["nominate_at"], condition=Q(nominate_at__isnull=False), name="items_to_nominate"
            ),
            models.Index(
                fields=["recount_at"], condition=Q(recount_at__isnull=False), name="items_to_recount"
            ),
            models.Index(
                fields=["project", "reviewed_at"], condition=Q(review="rejected"), name="rejected_items"
            ),
            models.Index(
                fields=["project", "refs_changed_at"],
                condition=Q(refs_changed_at__isnull=False),
                name="items_with_changed_refs",
            ),
            *(
                models.Index(fields=["project", "created_at", "id"], condition=condition, name=f"{name}_list")
                for name, condition in SHELVES.items()
            ),
            models.Index(
                fields=["project", "-rank", "created_at", "id", "owner"],
                condition=Q(review="unnominated", status="active", purged_at=None),
                name="unnominated_items",
            ),
            models.Index(
                fields=["project", "-rank", "created_at", "id"],
                condition=Q(status="active") & ~Q(tier="local"),
                name="served_items",
            ),
            models.Index(
                fields=["project", "-created_at", "id"], condition=Q(type="procedural"), name="procedures"
            ),
        ]

    @property
    def is_served(self) -> bool:
        return self.tier != Tier.LOCAL and self.status == self.Status.ACTIVE

    @property
    def state(self) -> State:
        wording = self.claim.wording
        return {
            "Title": wording.title,
            "Content": wording.content,
            "Tags": ", ".join(wording.tags),
            "Refers to": ", ".join(wording.refs),
            "Tier": self.tier,
            "Status": self.status,
        }

    @cached_property
    def source_digests(self) -> set[str]:
        """Of the quotes that any of its claims names."""
        return {digest for claim in self.claims.all() for digest in quotes_in(claim.body)}

    @property
    def statement(self) -> Statement:
        return Statement(str(self.id), self.claim_id, self.claim.title, self.claim.content)


class Relation(models.Model):
    class Kind(models.TextChoices):
        CONTRADICTS = "contradicts"
        SUPERSEDES = "supersedes"
        # Becomes a supersession when a person approves the source.
        WOULD_SUPERSEDE = "would_supersede"
        # The source was a proposal, and was merged into the target.
        DUPLICATES = "duplicates"
        SUPPORTS = "supports"
        ELABORATES = "elaborates"
        CAUSED_BY = "caused_by"
        REFERENCES = "references"

    source = models.ForeignKey(Item, models.CASCADE, related_name="relations_out")
    target = models.ForeignKey(Item, models.CASCADE, related_name="relations_in")
    kind = models.CharField(max_length=20, choices=Kind)
    created_at = models.DateTimeField(auto_now_add=True)
    # When a reviewer settled a contradiction, or restored a superseded item.
    resolved_at = models.DateTimeField(null=True)
    resolved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "target", "kind"], name="one_relation")]
        indexes = [
            models.Index(fields=["id"], condition=Q(kind="contradicts", resolved_at=None), name="unsettled")
        ]
