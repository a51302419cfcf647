from django.db import models
from django.db.models import Q

from core.models import Record, User
from core.models.base import index_where_set
from goals.models import Goal, GoalVersion
from traces.models import Conversation


class Backfill(Record):
    """A goal applied to past conversations."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    UNFINISHED = (Status.QUEUED, Status.RUNNING)

    goal = models.ForeignKey(Goal, models.CASCADE, related_name="backfills")
    # What was estimated is what runs, even if the goal is edited meanwhile.
    version = models.ForeignKey(GoalVersion, models.CASCADE, related_name="+")
    # The exception: the version whose model took over when the backfill was stuck. See model_changes.py.
    moved_to = models.ForeignKey(GoalVersion, models.CASCADE, null=True, related_name="+")
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    since = models.DateTimeField(null=True)
    until = models.DateTimeField(null=True)
    idempotency_key = models.CharField(max_length=255, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    total = models.PositiveIntegerField()
    # How many conversations have been given a run, and the last of them.
    fed = models.PositiveIntegerField(default=0)
    fed_until = models.DateTimeField(null=True)
    fed_until_id = models.UUIDField(null=True)
    # Finished runs, the failed ones included.
    processed = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    new_items = models.PositiveIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)
    # The latest reason for waiting, and for a failure.
    waiting_code = models.CharField(max_length=40, blank=True)
    waiting_reason = models.TextField(blank=True)
    failure_reason = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True)

    @property
    def is_finished(self) -> bool:
        return self.status not in self.UNFINISHED

    @property
    def version_in_use(self) -> GoalVersion:
        return self.moved_to or self.version

    @property
    def remaining(self) -> int:
        return self.total - self.processed


class DryRun(Record):
    """A wording of a goal tried on some conversations. It makes no items."""

    goal = models.ForeignKey(Goal, models.CASCADE, related_name="dry_runs")
    started_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    instruction = models.TextField()
    model = models.CharField(max_length=60)
    reading_budget = models.PositiveIntegerField(null=True)
    read_whole = models.BooleanField(default=False)
    # Off when it is scored, as the rejections would give away the answers.
    steered = models.BooleanField(default=True)
    # The editor's other fields, and the version of the goal that it was opened on, for saving afterwards.
    unsaved = models.JSONField(default=dict)


class Run(Record):
    """One goal's reading of what was unread in one conversation."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        PRODUCED = "produced"
        EMPTY = "empty"
        PARTIAL = "partial"
        FAILED = "failed"
        SKIPPED = "skipped"

    READ = (Status.PRODUCED, Status.EMPTY, Status.PARTIAL)
    RETRYABLE = (Status.FAILED, Status.PARTIAL)

    goal = models.ForeignKey(Goal, models.CASCADE, related_name="runs", db_index=False)
    version = models.ForeignKey(GoalVersion, models.CASCADE, related_name="runs")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="runs")
    # Both empty for automatic extraction.
    backfill = models.ForeignKey(Backfill, models.CASCADE, null=True, related_name="runs")
    dry_run = models.ForeignKey(DryRun, models.CASCADE, null=True, related_name="runs", db_index=False)
    # The window of messages that may be evidence.
    since = models.DateTimeField(null=True)
    until = models.DateTimeField(null=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    # A stable word for why it waits, and a sentence for why it waits or ended as it did. No conversation text.
    code = models.CharField(max_length=40, blank=True)
    reason = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    # Inclusive ranges of the ids of the messages that it has dealt with.
    covered = models.JSONField(default=list)
    # What was read, found and dropped. Conversation text, under the conversation's access check.
    log = models.JSONField(default=dict)
    new_items = models.PositiveIntegerField(default=0)
    tokens = models.PositiveIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["goal", "created_at"]),
            models.Index(fields=["-created_at", "id"], name="latest_runs"),
            index_where_set("dry_run", "runs_of_dry_runs"),
            models.Index(
                fields=["goal", "status"], condition=Q(status__in=["waiting", "failed"]), name="open_runs"
            ),
            # SQLite cannot tell when the one above applies.
            models.Index(fields=["goal", "created_at"], condition=Q(status="failed"), name="failed_runs"),
            models.Index(
                fields=["goal", "created_at"], condition=Q(status="waiting") & ~Q(code=""), name="held_runs"
            ),
        ]

    @property
    def is_automatic(self) -> bool:
        return not (self.backfill_id or self.dry_run_id)


class PaidReply(models.Model):
    """A model's answer, kept until its run ends so that a crash or a wait does not pay for it twice."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="replies")
    key = models.CharField(max_length=64)
    text = models.TextField()
    # When the attempt that asked for it began. A later attempt builds its prompts as of then.
    as_of = models.DateTimeField()
