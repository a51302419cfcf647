import hashlib

from django.db import models
from django.utils import timezone

from core.models import Project, User
from core.versions import State, shown
from goals.models import GoalVersion
from knowledge.models import Item


class Census(models.Model):
    """The latest count of a project that is too large to count while someone waits."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    figures = models.JSONField()
    taken_at = models.DateTimeField()
    # The project's change counter at the time.
    changes = models.PositiveBigIntegerField()
    # These take longer, and keep their own times. See measures.taking.
    measures = models.JSONField(default=dict)
    measured_at = models.DateTimeField(null=True)
    measure_at = models.DateTimeField(default=timezone.now)


class Survey(models.Model):
    """When a large project was last searched for the items that are due another look. See upkeep.surveying."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    taken_at = models.DateTimeField()


class Due(models.Model):
    """An item that a survey found. Only a hint: whether it is still due is checked whenever it is shown."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=20)
    # Set for an unreviewed item, which only this person is shown.
    owner = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="due")
    since = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["project", "kind", "owner", "since", "item"])]


class Digest(models.Model):
    """Where to say that items wait for review."""

    class Every(models.IntegerChoices):
        HOUR = 1, "Once an hour"
        DAY = 24, "Once a day"
        WEEK = 168, "Once a week"

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    # Whoever has a Slack webhook's address can post with it, so only its host is ever shown.
    sealed_url = models.BinaryField()
    host = models.CharField(max_length=255)
    # This server's address, for the link to the queue.
    site = models.CharField(max_length=500)
    hours = models.PositiveSmallIntegerField(choices=Every)
    due_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)

    @property
    def state(self) -> State:
        if not self.host:
            return {"Digest": "off"}
        # The mark tells two addresses at one host apart, and shows neither.
        mark = hashlib.sha256(self.sealed_url).hexdigest()[:4]
        return {"Posting to": f"{self.host} (address {mark})", "At most": self.get_hours_display()}


class Retention(models.Model):
    """How long a project keeps the text of its conversations."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    # Empty for ever.
    days = models.PositiveIntegerField(null=True)
    include_unread = models.BooleanField(default=False)
    due_at = models.DateTimeField(default=timezone.now)

    @property
    def state(self) -> State:
        return {
            "Days to keep": shown(self.days, "for ever"),
            "Also unread conversations": shown(self.include_unread),
        }


class PurgedRuns(models.Model):
    """What a goal's version had read and spent in conversations that were purged, and took their runs with them."""

    version = models.OneToOneField(GoalVersion, models.CASCADE, primary_key=True, related_name="+")
    read = models.PositiveIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)
