import uuid

from django.db import models
from django.utils import timezone


class Record(models.Model):
    """A row whose id appears in URLs."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True
