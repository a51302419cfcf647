from datetime import datetime

from django.db import models
from django.db.models import Q

from core.models import Project, Record, User
from core.versions import State


class Goal(Record):
    """What a team wants to learn. An edit to what it asks for makes a new version."""

    class Status(models.TextChoices):
        ACTIVE = "active"
        PAUSED = "paused"
        ARCHIVED = "archived"

    project = models.ForeignKey(Project, models.CASCADE, related_name="goals")
    name = models.CharField(max_length=100)
    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    active_since = models.DateTimeField()
    # Items are nominated automatically once this many conversations have said the same.
    min_conversations = models.PositiveSmallIntegerField(default=1)
    current = models.ForeignKey("GoalVersion", models.RESTRICT, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name"], condition=~Q(status="archived"), name="one_name"
            )
        ]

    @property
    def state(self) -> State:
        return {
            "Name": self.name,
            "Status": self.status,
            "Instruction": self.current.instruction,
            "Model": self.current.model,
            "Reading budget": self.current.reading_budget or "",
            "Read whole conversations": "yes" if self.current.read_whole else "no",
            "Conversations needed": self.min_conversations,
        }

    @property
    def watching_since(self) -> datetime | None:
        """Automatic extraction reads only what was written after both the switch and the goal were on."""
        switched_on = self.project.auto_extract_since
        return (
            max(switched_on, self.active_since) if switched_on and self.status == self.Status.ACTIVE else None
        )


class GoalVersion(Record):
    """Everything that decides what a run extracts. Never changed."""

    goal = models.ForeignKey(Goal, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    instruction = models.TextField()
    model = models.CharField(max_length=60)
    # Characters of a conversation to read. Empty means the default.
    reading_budget = models.PositiveIntegerField(null=True)
    read_whole = models.BooleanField(default=False)
    author = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["goal", "number"], name="one_version_per_number")]
