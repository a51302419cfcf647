from django.db import models

from core.models.base import Record
from core.models.projects import Project, User


class Erasure(Record):
    """A text that an admin looked for, and then erased. The text itself is not kept."""

    class Status(models.TextChoices):
        COUNTING = "counting"
        # It waits for the admin's yes.
        COUNTED = "counted"
        ERASING = "erasing"
        # The rows are rewritten, and their old versions are being cleared from the database's files.
        CLEARING = "clearing"
        DONE = "done"

    project = models.ForeignKey(Project, models.CASCADE, related_name="erasures")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    # JSON of `core.redaction.recognising.Digest`s, with their key.
    sealed_digests = models.BinaryField()
    status = models.CharField(max_length=10, choices=Status, default=Status.COUNTING)
    # By kind of place, how often the text stood there when it was counted.
    places = models.JSONField(default=dict)
    # The ids of the first conversations and items in which it stood.
    conversation_ids = models.JSONField(default=list)
    item_ids = models.JSONField(default=list)
    conversation_count = models.PositiveIntegerField(default=0)
    item_count = models.PositiveIntegerField(default=0)
    # When the rows had been rewritten, and the project's change counter then.
    erased_at = models.DateTimeField(null=True)
    change = models.PositiveBigIntegerField(null=True)

    @property
    def total(self) -> int:
        return sum(self.places.values())

    @property
    def is_confirmed(self) -> bool:
        return self.status in CONFIRMED

    @property
    def is_working(self) -> bool:
        return self.status not in (self.Status.COUNTED, self.Status.DONE)


CONFIRMED = Erasure.Status.ERASING, Erasure.Status.CLEARING, Erasure.Status.DONE
