from django.db import models
from django.db.models import Q

from core.models import Project, Record, User
from knowledge.models import Claim, Item, Tier


class Promotion(Record):
    """A request to serve one claim at a tier: the next one up, or the item's own for a revision."""

    class Status(models.TextChoices):
        PENDING = "pending"
        ACCEPTED = "accepted"
        REJECTED = "rejected"

    project = models.ForeignKey(Project, models.CASCADE, related_name="promotions", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="promotions")
    claim = models.ForeignKey(Claim, models.CASCADE, related_name="+")
    tier = models.CharField(max_length=10, choices=Tier)
    is_revision = models.BooleanField(default=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    # Empty for an automatic nomination.
    proposer = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["project", "status", "created_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["item", "tier"], condition=Q(status="pending"), name="one_pending"
            )
        ]


class Verdict(Record):
    class Choice(models.TextChoices):
        APPROVE = "approve"
        REJECT = "reject"

    promotion = models.ForeignKey(Promotion, models.CASCADE, related_name="verdicts")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    claim = models.ForeignKey(Claim, models.CASCADE, related_name="+")
    verdict = models.CharField(max_length=10, choices=Choice)
    basis = models.TextField(blank=True)
    # Allowed only for a project's one reviewer.
    own_claim = models.BooleanField(default=False)
