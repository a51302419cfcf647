from django.db import models
from django.db.models import Q
from django.utils import timezone


class Job(models.Model):
    """Work still to do. The row is deleted when it is done."""

    # The dotted path of a core.jobs.Handler, and the id of what it works on.
    handler = models.CharField(max_length=200)
    subject = models.CharField(max_length=64)
    priority = models.PositiveSmallIntegerField()
    # Jobs in one lane run one at a time. Jobs in one group wait out an obstacle together.
    lane = models.CharField(max_length=100)
    group = models.CharField(max_length=100, db_index=True)
    due_at = models.DateTimeField(default=timezone.now)
    announced_at = models.DateTimeField(null=True)
    lease = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    crashes = models.PositiveSmallIntegerField(default=0)
    # The kind of error that the latest try ended in. Never its message, which could quote a conversation.
    failure = models.CharField(max_length=100, blank=True, db_default="")

    class Meta:
        indexes = [models.Index(fields=["priority", "id"])]
        constraints = [
            models.UniqueConstraint(fields=["handler", "subject"], name="one_job_per_subject"),
            models.UniqueConstraint(fields=["lane"], condition=Q(lease__isnull=False), name="one_per_lane"),
        ]
