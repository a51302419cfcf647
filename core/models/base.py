import uuid

from django.db import models
from django.utils import timezone


class Record(models.Model):
    """A row whose id appears in URLs."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True


def index_where_set(field: str, name: str) -> models.Index:
    """For a foreign key that is nearly always empty. SQLite would take a whole index to find the empty ones."""
    return models.Index(fields=[field], condition=models.Q(**{f"{field}__isnull": False}), name=name)
