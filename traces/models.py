from django.db import models
from django.db.models import F, Q

from core.models import Project, Record, User
from core.vault import digest

# How many of a conversation's first messages can be looked up by key.
OPENING_MESSAGES = 16


class Conversation(Record):
    project = models.ForeignKey(Project, models.CASCADE, related_name="conversations", db_index=False)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    external_id = models.CharField(max_length=500)
    # The name of the webhook that sends it, as each has ids of its own. Null until its sender is known.
    webhook = models.CharField(max_length=100, null=True)  # noqa: DJ001
    source = models.CharField(max_length=60)
    # Those of the `Source` that first sent it. Empty if that was not recorded.
    channel = models.CharField(max_length=10, blank=True, db_default="")
    sender = models.CharField(max_length=100, blank=True, db_default="")
    # Conversation text, under the same access check as the messages.
    title = models.CharField(max_length=200, blank=True)
    message_count = models.PositiveIntegerField(default=0)
    # The earliest and latest `written_at` among the messages.
    started_at = models.DateTimeField()
    last_message_at = models.DateTimeField()
    # When the server last received a new message.
    updated_at = models.DateTimeField()
    # Set with each new message. Extraction clears it once the conversation has gone quiet.
    settling = models.BooleanField(default=True)
    # Set when a later reading changes stored messages. Cleared once their quotes and commands have followed.
    corrected = models.BooleanField(db_default=False)
    # When the retention period last emptied its messages.
    expired_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            # With `owner`, so that other people's are passed over without being read.
            models.Index(fields=["project", "created_at", "id", "owner"], name="conversations_in_order"),
            models.Index(fields=["updated_at"], condition=Q(settling=True), name="settling_conversations"),
            models.Index(fields=["id"], condition=Q(corrected=True), name="corrected_conversations"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["project", "external_id", "owner"], name="one_per_owner"),
            models.UniqueConstraint(
                fields=["project", "external_id", "webhook"], condition=Q(owner=None), name="one_per_webhook"
            ),
        ]


# Conversations that have not expired, or have gone on since.
HOLDS_TEXT = Q(expired_at=None) | Q(expired_at__lt=F("updated_at"))


class Message(models.Model):
    """Evidence points at its id and text, which only a purge, expiry or correction changes.

    Ids grow in order of arrival.
    """

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages", db_index=False)
    position = models.PositiveIntegerField()
    key = models.CharField(max_length=100)
    speaker = models.CharField(max_length=10)
    kind = models.CharField(max_length=20)
    text = models.TextField()
    # When it was written, or else received. Never later than when it was received.
    written_at = models.DateTimeField()
    # It came with no time of its own, so `written_at` is when it was received.
    undated = models.BooleanField(db_default=False)
    # It may be much older than its arrival, so automatic extraction leaves it alone.
    backfill_only = models.BooleanField(db_default=False)
    # In a fork, the `external_id` of the conversation that it may have been copied from.
    copied_from = models.CharField(max_length=500, blank=True, db_default="")
    # Of the readers that made it: see `traces.shapes.READER_VERSION`.
    reader_version = models.SmallIntegerField(db_default=0)
    # What tells it from the same words said again: see `traces.resends`.
    mark = models.CharField(max_length=21, blank=True, db_default="")
    trace_id = models.CharField(max_length=64, blank=True)
    span_id = models.CharField(max_length=64, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["conversation", "position"]),
            models.Index(fields=["key"], condition=Q(position__lt=OPENING_MESSAGES), name="opening_messages"),
        ]


class Tombstone(Record):
    """What is left of a purged conversation: its id, and enough to know it if it is sent again."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    # Of its `external_id`.
    digest = models.CharField(max_length=64, db_index=True)
    webhook = models.CharField(max_length=100, null=True)  # noqa: DJ001
    # For knowing its forks: see `traces.actions.forks`. Empty if its messages are not known.
    opening = models.SmallIntegerField(null=True)
    sealed_digests = models.BinaryField(default=b"")

    class Meta:
        indexes = [models.Index(fields=["project", "opening"], name="tombstones_by_opening")]

    @classmethod
    def of(cls, conversation: Conversation) -> "Tombstone":
        origin = {"project_id": conversation.project_id, "owner_id": conversation.owner_id}
        return cls(
            id=conversation.id,
            digest=digest(conversation.external_id),
            webhook=conversation.webhook,
            **origin,
        )


class Fork(models.Model):
    """A conversation that began as a copy of a purged one, so that its later pieces are checked too."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    tombstone = models.ForeignKey(Tombstone, models.CASCADE, related_name="forks")


class Journal(models.Model):
    """The spans that a conversation was rebuilt from, as ids, times and digests. It holds no text."""

    conversation = models.OneToOneField(
        Conversation, models.CASCADE, primary_key=True, related_name="journal"
    )
    steps = models.BinaryField()


class Trace(models.Model):
    """Where a trace's spans go when they name no conversation: a stored `traces.otlp.routing.Route`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    owner = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", db_index=False)
    created_at = models.DateTimeField()
    trace_id = models.CharField(max_length=32)
    external_id = models.CharField(max_length=500)
    named = models.BooleanField()
    stated = models.BooleanField()
    opens = models.BigIntegerField(null=True)
    closes = models.BigIntegerField(null=True)
    length = models.PositiveIntegerField()
    follows = models.BooleanField()
    others = models.TextField()

    class Meta:
        indexes = [models.Index(fields=[name]) for name in ("trace_id", "opens", "closes")]


class Channel(models.TextChoices):
    OTLP = "otlp", "OpenTelemetry"
    API = "api", "API"
    IMPORT = "import", "Import"
    UPLOAD = "upload", "Upload"
    WEBHOOK = "webhook", "Webhook"


class Activity(models.Model):
    """A running count for one sender."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    owner = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    channel = models.CharField(max_length=10, choices=Channel)
    # A service, a webhook or a token.
    name = models.CharField(max_length=100)
    last_at = models.DateTimeField()

    class Meta:
        abstract = True


class Source(Activity):
    requests = models.BigIntegerField(default=0)
    messages = models.BigIntegerField(default=0)
    spans = models.BigIntegerField(default=0)
    spans_without_content = models.BigIntegerField(default=0)
    # That of the latest span without content.
    convention = models.CharField(max_length=20, blank=True)


class Refusal(Activity):
    # None for a request whose token is missing or unknown.
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")  # type: ignore[assignment]
    code = models.CharField(max_length=40)
    # The latest reason given with this code.
    detail = models.CharField(max_length=500)
    count = models.BigIntegerField(default=0)


class UnknownRecord(Activity):
    """A type of record in a sender's files that the format's reader does not know."""

    format = models.CharField(max_length=60)
    type = models.CharField(max_length=60)
    # In the latest file that held any. A hook reads its file again after each turn, so a sum would mislead.
    count = models.BigIntegerField(default=0)


class Webhook(Record):
    project = models.ForeignKey(Project, models.CASCADE, related_name="webhooks", db_index=False)
    name = models.CharField(max_length=100)
    sealed_key = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_webhook_per_name")]


class Delivery(models.Model):
    """A webhook message that was stored, so that a replay is not."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    id_digest = models.CharField(max_length=64)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["webhook", "id_digest"], name="one_delivery")]
