from typing import Self

from django.db import models
from django.db.models import Q

from core.models import User
from core.models.base import index_where_set
from knowledge.models.claims import Claim, Publication, SignedRecord
from knowledge.models.evidence import Evidence
from knowledge.models.items import Item


class Endorsements(models.QuerySet["Endorsement"]):
    def open_flags(self) -> Self:
        return self.filter(verdict=Endorsement.Verdict.CONTRADICT, counts=True, resolved_at=None)


class Endorsement(SignedRecord):
    """A corroboration, or a contradiction. A contradiction is a flag until a reviewer has dealt with it."""

    class Verdict(models.TextChoices):
        CORROBORATE = "corroborate"
        CONTRADICT = "contradict"

    class Reason(models.TextChoices):
        STALE = "stale"
        INCORRECT = "incorrect"
        DUPLICATE = "duplicate"

    item = models.ForeignKey(Item, models.CASCADE, related_name="endorsements", db_index=False)
    claim = models.ForeignKey(Claim, models.CASCADE, related_name="+")
    # Set when it is of the item's commons version, and may come from another project.
    publication = models.ForeignKey(
        Publication, models.CASCADE, null=True, related_name="endorsements", db_index=False
    )
    # Whose word it is, whichever of their keys, agents or conversations gave it.
    person = models.ForeignKey(User, models.PROTECT, related_name="+")
    # Set when it arose from their words in a conversation.
    evidence = models.ForeignKey(Evidence, models.CASCADE, null=True, related_name="+")
    verdict = models.CharField(max_length=12, choices=Verdict)
    reason = models.CharField(max_length=10, choices=Reason, blank=True)
    duplicate_of = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")
    issued_at = models.DateTimeField()
    # Only a person's latest does, and none from before an approved revision.
    counts = models.BooleanField(default=True)
    resolved_at = models.DateTimeField(null=True)
    resolved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    objects = Endorsements.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["item", "person"]),
            models.Index(
                fields=["item"],
                condition=Q(verdict="contradict", counts=True, resolved_at=None),
                name="open_flags",
            ),
            index_where_set("publication", "commons_endorsements"),
        ]
