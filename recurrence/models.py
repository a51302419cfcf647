"""What became of approved items. These rows hold no text: they point to quotes, which have their own audience."""

from django.db import models
from django.db.models import Q

from core.models import Project, User
from knowledge.models import Claim, Evidence, Item
from traces.models import Conversation


class Outcome(models.TextChoices):
    SERVED = "served", "Repeated although served"
    UNSERVED = "unserved", "Repeated and never served"
    UNKNOWN = "unknown", "Repeated, and it may have been served"
    BEFORE = "before", "Repeated before approval"


class Reason(models.TextChoices):
    """What an outcome rests on."""

    UNAPPROVED = "unapproved", "It had not been approved yet."
    IN_TRANSCRIPT = "in_transcript", "The transcript shows that the agent had been given its words."
    DELIVERED = "delivered", "It had been delivered to the agent."
    OPENING = "opening", "It was served, but said before the agent's first turn."
    UNDATED = "undated", "It was served, and the messages have no times to tell how early."
    INSTRUCTIONS = (
        "instructions",
        "It was in an instruction file, and nothing shows whether this agent loaded it.",
    )
    UNTIED = "untied", "It had been served to this person, and the transcript leaves out what tools returned."
    LATE = "late", "It was served too late."
    UNOPENED = "unopened", "It had been pulled or installed, but the agent did not open it."
    ARCHIVED = "archived", "It was archived at the time."
    NOTHING = "nothing", "Nothing had delivered it to the agent."


OUTCOMES: dict[str, Outcome] = {
    Reason.UNAPPROVED: Outcome.BEFORE,
    **dict.fromkeys((Reason.IN_TRANSCRIPT, Reason.DELIVERED), Outcome.SERVED),
    **dict.fromkeys((Reason.OPENING, Reason.UNDATED, Reason.INSTRUCTIONS, Reason.UNTIED), Outcome.UNKNOWN),
    **dict.fromkeys((Reason.LATE, Reason.UNOPENED, Reason.ARCHIVED, Reason.NOTHING), Outcome.UNSERVED),
}
# Those that someone can do something about.
FAILURES = (Outcome.SERVED, Outcome.UNSERVED)


class Repeat(models.Model):
    """A conversation in which a person said an approved item again."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="repeats", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="repeats", db_index=False)
    evidence = models.OneToOneField(Evidence, models.CASCADE, related_name="repeat")
    said_at = models.DateTimeField()
    outcome = models.CharField(max_length=10, choices=Outcome)
    reason = models.CharField(max_length=20, choices=Reason)
    # The wording that the agent had.
    claim = models.ForeignKey(Claim, models.CASCADE, null=True, related_name="+")
    # One of the FAILURES, which no reviewer has dealt with.
    is_open = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["item", "outcome", "said_at"]),
            models.Index(fields=["project", "outcome", "said_at"]),
            models.Index(
                fields=["project", "outcome", "item"], condition=Q(is_open=True), name="open_repeats"
            ),
        ]


class Dismissal(models.Model):
    """A reviewer has dealt with what was said until then, even if a backfill finds it only later."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="dismissals", db_index=False)
    outcome = models.CharField(max_length=10, choices=Outcome)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    dismissed_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "outcome"], name="one_dismissal")]


class Mention(models.Model):
    """What one of Gleanwell's own replies or files, found in a transcript, shows about an item."""

    class Kind(models.TextChoices):
        SERVED = "served"
        CONFIRMED = "confirmed"
        FLAGGED = "flagged"
        ADDED = "new"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="mentions", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="mentions", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "kind", "item"], name="one_mention")]
        indexes = [models.Index(fields=["item", "kind", "seen_at"])]


class Bookmark(models.Model):
    """The last message that has been searched for mentions."""

    message_id = models.BigIntegerField(default=0)
