from django.db import models

from core.models.base import Record
from core.models.projects import Project
from core.versions import State


class Endpoint(Record):
    """A chat model that the instance's administrator has configured. Goals choose one by name."""

    name = models.SlugField(unique=True, max_length=60)
    base_url = models.CharField(max_length=500)
    model = models.CharField(max_length=200)
    sealed_api_key = models.BinaryField()
    key_changed_at = models.DateTimeField(null=True)
    context_tokens = models.PositiveIntegerField(null=True, blank=True)

    @property
    def state(self) -> State:
        return {
            "Base URL": self.base_url,
            "Model": self.model,
            "API key changed": self.key_changed_at or "",
            "Context tokens": self.context_tokens or "",
        }


class EmbeddingEndpoint(models.Model):
    """At most one. Without it, embeddings are made on the server's machine."""

    base_url = models.CharField(max_length=500)
    model = models.CharField(max_length=200)
    sealed_api_key = models.BinaryField()
    centre = models.BinaryField()


class EndpointHealth(models.Model):
    """What calls have shown about one address, model and key. Changing any of them starts afresh."""

    fingerprint = models.CharField(primary_key=True, max_length=64)
    has_answered = models.BooleanField(default=False)
    refuses = models.JSONField(default=list)
    thinking_tokens = models.PositiveIntegerField(default=0)
    made_up_count = models.PositiveIntegerField(default=0)
    problem = models.TextField(blank=True)
    retry_at = models.DateTimeField(null=True)
    # How many different requests have failed, one after another, since one was answered.
    failures = models.PositiveIntegerField(default=0)


class Spending(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="spending")
    day = models.DateField()
    external = models.BooleanField()
    tokens = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "day", "external"], name="one_total_a_day")]
