from django.db import models
from django.db.models import Q
from django.utils import timezone

from core.models import Project, Record, User
from core.models.base import index_where_set
from core.versions import State, version_of
from knowledge.models import Claim, Item
from knowledge.wording import LONGEST_REF, LONGEST_TAG
from memory.shapes import DEFAULT_AGE_DAYS
from traces.models import Message


class Origin(models.Model):
    """Where a proposed item was written."""

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="origin")
    # The wording as it was proposed.
    claim = models.ForeignKey(Claim, models.CASCADE, related_name="+")
    tool = models.CharField(max_length=200, blank=True)
    branch = models.CharField(max_length=200, blank=True)
    commit = models.CharField(max_length=64, blank=True)
    # For a rule of an instruction file: the file's path, the numbers of the rule's lines, and their text.
    file = models.CharField(max_length=500, blank=True, default="")
    lines = models.CharField(max_length=200, blank=True, default="")
    passage = models.TextField(blank=True, default="")
    # What a cq unit has that an item has not.
    unit = models.JSONField(default=dict)
    # The job that has yet to compare it with other items.
    batch = models.UUIDField(null=True)
    # Why it has not been compared. No text of the item.
    problem = models.TextField(blank=True, default="")

    class Meta:
        indexes = [models.Index(fields=["batch"], condition=Q(batch__isnull=False), name="origins_to_merge")]


class Resource(Record):
    """A file, page or command's output that items depend on. What it held is in its snapshots."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="resources", db_index=False)
    uri = models.CharField(max_length=LONGEST_REF)
    # For a file, once a checkout has reported it: a project's repositories may have files of one name.
    repository = models.CharField(max_length=500, blank=True)
    hash = models.CharField(max_length=64, blank=True)
    # Otherwise it is tracked only because an item refers to it, and a refresh sends just its hash.
    keeps_text = models.BooleanField()
    max_age_days = models.PositiveSmallIntegerField(default=DEFAULT_AGE_DAYS)
    checked_at = models.DateTimeField(null=True)
    changed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "uri"], name="one_resource")]

    @property
    def state(self) -> State:
        return {"Days until it is overdue": self.max_age_days}

    @property
    def version(self) -> str:
        return version_of(self.state)


class Snapshot(Record):
    """A resource as one person saw it. It may have been approved, so its text can only be forgotten."""

    resource = models.ForeignKey(Resource, models.CASCADE, related_name="snapshots")
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    hash = models.CharField(max_length=64, blank=True)
    text = models.TextField(blank=True)
    description = models.TextField(blank=True)
    # A command that prints the resource, where its URI does not say how to get it.
    refresh = models.TextField(blank=True)


class Command(Record):
    """One run of a command. It is conversation text, and has a conversation's access check."""

    class Outcome(models.TextChoices):
        SUCCESS = "success"
        FAILURE = "failure"
        UNKNOWN = "unknown"

    project = models.ForeignKey(Project, models.CASCADE, related_name="commands", db_index=False)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    # The tool call and its result, when it was read from a trace.
    call = models.OneToOneField(Message, models.CASCADE, null=True, related_name="+")
    result = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+")
    command = models.TextField()
    folder = models.TextField(blank=True)
    purpose = models.TextField(blank=True)
    outcome = models.CharField(max_length=10, choices=Outcome)
    duration_ms = models.PositiveBigIntegerField(null=True)
    output = models.TextField(blank=True)
    skill = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="commands", db_index=False)

    class Meta:
        indexes = [
            # With `owner`, so that other people's are passed over without being read.
            models.Index(fields=["project", "-created_at", "id", "owner"], name="latest_commands"),
            index_where_set("skill", "commands_of_skills"),
        ]


class Attachment(models.Model):
    """A snapshot or a command that goes through review with an item, and is shared if that is approved."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="attachments")
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, null=True, related_name="attachments")
    command = models.ForeignKey(Command, models.CASCADE, null=True, related_name="attachments")
    created_at = models.DateTimeField(default=timezone.now)


class Bookmark(models.Model):
    """The one row says up to which message the traces have been read for commands."""

    message_id = models.BigIntegerField(default=0)


class Tag(models.Model):
    """What a tag stands for. Items hold their tags in their claims."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="tags")
    name = models.CharField(max_length=LONGEST_TAG)
    description = models.TextField()
    # Empty when a reviewer wrote it, for everyone.
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
