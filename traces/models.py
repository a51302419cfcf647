from django.db import models
from django.db.models import Q

from core.models import Project, Record, User


class Conversation(Record):
    project = models.ForeignKey(Project, models.CASCADE, related_name="conversations", db_index=False)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    external_id = models.CharField(max_length=500)
    source = models.CharField(max_length=60)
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

    class Meta:
        indexes = [
            models.Index(fields=["project", "created_at", "id"]),
            models.Index(fields=["updated_at"], condition=Q(settling=True), name="settling_conversations"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["project", "external_id", "owner"], name="one_per_owner"),
            models.UniqueConstraint(fields=["project", "external_id"], condition=Q(owner=None), name="one_unowned"),
        ]


class Message(models.Model):
    """Its id and text never change, as evidence points at them. Ids grow in order of arrival."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages", db_index=False)
    position = models.PositiveIntegerField()
    key = models.CharField(max_length=100)
    speaker = models.CharField(max_length=10)
    kind = models.CharField(max_length=20)
    text = models.TextField()
    # When it was written, or else received. Never later than when it was received.
    written_at = models.DateTimeField()
    trace_id = models.CharField(max_length=64, blank=True)
    span_id = models.CharField(max_length=64, blank=True)

    class Meta:
        indexes = [models.Index(fields=["conversation", "position"])]
