from django.db import models
from django.db.models import Q

from core.models.base import Record
from core.models.projects import Project, User


class Key(Record):
    """One of an identity's signing keys. A retired key stays, as what it signed still names it."""

    class Kind(models.TextChoices):
        PERSON = "person"
        AGENT = "agent"
        EXTRACTOR = "extractor"
        # Signs what the project serves, and what its policy decides.
        PROJECT = "project"
        COMMONS = "commons"

    # Empty for the commons.
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="keys")
    kind = models.CharField(max_length=10, choices=Kind)
    # The person, or the one whose agent it is.
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    agent = models.CharField(max_length=60, blank=True)
    # The four fields above in one, as empty columns escape a unique constraint.
    identity = models.CharField(max_length=150, db_index=True)
    address = models.CharField(max_length=60)
    # Empty when a client holds the key, and once it is retired.
    sealed_seed = models.BinaryField(null=True)
    is_clients = models.BooleanField(default=False)
    retired_at = models.DateTimeField(null=True)
    # This key's signature on the one that replaced it.
    succession = models.JSONField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "address"], name="one_holder"),
            models.UniqueConstraint(
                fields=["identity"], condition=Q(sealed_seed__isnull=False), name="one_key_in_use"
            ),
        ]

    @property
    def label(self) -> str:
        if not self.user:
            return f"the {self.kind}"
        return f"{self.user.username}'s agent {self.agent}" if self.agent else self.user.username
