from django.db import models

from core.models import Project, User

LONGEST_GAP = 200


class Gap(models.Model):
    """One person's searches for one text, which found nothing."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="gaps", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    # Equal for texts that differ only in case, spacing and closing punctuation. Keyed, so it confirms no guess.
    key = models.CharField(max_length=16)
    # Redacted. Empty once dismissed: the row then only keeps the same search off the list.
    text = models.CharField(max_length=LONGEST_GAP)
    times = models.PositiveIntegerField(default=1)
    asked_at = models.DateTimeField(db_index=True)
    # The person has shown it to the reviewers.
    is_shared = models.BooleanField(default=False)
    # The project's change counter when the search was last known to find nothing.
    change = models.PositiveBigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user", "key"], name="one_gap_a_person")]
