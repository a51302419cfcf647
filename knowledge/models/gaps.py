from django.db import models

from core.models import Project, User
from knowledge.models.items import Item

LONGEST_GAP = 200


class Gap(models.Model):
    """One person's searches for one text, which found no answer."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="gaps", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    # Equal for texts that differ only in case, spacing and closing punctuation. Keyed, so it confirms no guess.
    key = models.CharField(max_length=16)
    # Redacted. Empty once dismissed: the row then only keeps the same search off the list.
    text = models.CharField(max_length=LONGEST_GAP)
    times = models.PositiveIntegerField(default=1)
    asked_at = models.DateTimeField(db_index=True)
    # The person has shown it to the reviewers. It then stays until someone dismisses it.
    is_shared = models.BooleanField(default=False)
    # The project's change counter when the search was last made.
    change = models.PositiveBigIntegerField()
    # An item approved since then that the search now finds. Only a person can tell whether it is the answer.
    likely_answer = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user", "key"], name="one_gap_a_person")]


class PurgedWord(models.Model):
    """A word of a purged text that may have been a secret. See `knowledge.gaps.purged`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    # A keyed digest.
    key = models.CharField(max_length=16, db_index=True)
    purged_at = models.DateTimeField(auto_now_add=True)
