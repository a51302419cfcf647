import uuid

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from core.models import Project, Record, User
from core.models.base import index_where_set
from core.versions import State, shown
from knowledge.models import Claim, Item, Retirement, SignedRecord, Tier
from knowledge.statements import OWN_REF


class Policy(models.Model):
    """How a project decides promotions to one tier. Without a row, these defaults hold."""

    class Mode(models.TextChoices):
        REVIEW = "review"
        AUTOMATIC = "automatic"

    project = models.ForeignKey(Project, models.CASCADE, related_name="policies", db_index=False)
    tier = models.CharField(max_length=10, choices=Tier)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.REVIEW)
    approvals = models.PositiveSmallIntegerField(default=1)
    # Nothing about these is approved for the team, or nominated for the commons, without a person.
    protected_topics = models.JSONField(default=list)
    # For the team: how long an item goes uncorroborated before a briefing says to verify it.
    stale_after_days = models.PositiveSmallIntegerField(default=30)
    # For the commons: how many other people must corroborate an item to nominate it. Empty means never.
    corroborations = models.PositiveSmallIntegerField(null=True, default=2)
    # For the commons: names that must not reach it, beside the project's and its people's.
    private_names = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "tier"], name="one_policy")]

    @property
    def state(self) -> State:
        both = {"Approvals needed": shown(self.approvals), "Protected topics": shown(self.protected_topics)}
        if self.tier == Tier.TEAM:
            return {"Mode": shown(self.mode), **both, "Stale after days": shown(self.stale_after_days)}
        corroborations = shown(self.corroborations, "never nominated")
        return {**both, "Corroborations": corroborations, "Private names": shown(self.private_names)}


class Promotion(Record):
    """A request to raise an item one tier, or to revise its approved words."""

    class Status(models.TextChoices):
        PENDING = "pending"
        ACCEPTED = "accepted"
        REJECTED = "rejected"

    class Draft(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        FAILED = "failed"

    project = models.ForeignKey(Project, models.CASCADE, related_name="promotions", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="promotions")
    # The wording as proposed, and as it stands after a model's draft or an edit made while deciding.
    nominated = models.ForeignKey(Claim, models.CASCADE, related_name="+")
    claim = models.ForeignKey(Claim, models.CASCADE, related_name="+")
    tier = models.CharField(max_length=10, choices=Tier)
    is_revision = models.BooleanField(default=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    # As the policy stood when it was proposed.
    approvals_needed = models.PositiveSmallIntegerField()
    # Empty for an automatic nomination.
    proposer = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # For the commons: how the model's generalised version is coming on.
    draft = models.CharField(max_length=10, choices=Draft, blank=True)
    # Why there is no draft, or why it was closed without a verdict.
    note = models.TextField(blank=True)
    decided_at = models.DateTimeField(null=True)
    # Its approvers have chosen differently about an item that it contradicts.
    is_disagreed = models.BooleanField(default=False)
    # Its place in the queue, and what filters find it by. See review.queue.placing.
    rank = models.FloatField(default=1)
    facets = models.TextField(blank=True)

    class Meta:
        indexes = [
            # With whose they are, so that other people's are passed over without being read.
            models.Index(
                fields=["project", "created_at", "id", "proposer", "item"], name="promotions_in_order"
            ),
            models.Index(
                fields=["project", "-rank", "created_at", "id", "proposer", "item"],
                condition=Q(status="pending"),
                name="whole_queue",
            ),
            models.Index(fields=["project", "status", "tier", "-rank", "created_at", "id"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["item", "tier"], condition=Q(status="pending"), name="one_pending"
            )
        ]

    @property
    def is_retagging(self) -> bool:
        """Whether it is a revision that changes only the tags."""
        return self.is_revision and self.claim.original_id == self.nominated.original_id != self.nominated_id

    @property
    def standing_approvals(self) -> list["Verdict"]:
        """Only those of the wording as it stands."""
        return [
            given
            for given in self.verdicts.all()
            if given.verdict == Verdict.Choice.APPROVE
            and given.claim_id == self.claim_id
            and not given.retraction
        ]

    @property
    def approvals(self) -> int:
        return len(self.standing_approvals)


# The promotions for which `is_retagging` holds.
RETAGGING = Q(is_revision=True, claim__original=F("nominated__original")) & ~Q(claim__original=F("nominated"))


class Verdict(Record, SignedRecord):
    class Choice(models.TextChoices):
        APPROVE = "approve"
        REJECT = "reject"

    promotion = models.ForeignKey(Promotion, models.CASCADE, related_name="verdicts", db_index=False)
    # Empty when the policy approved it.
    reviewer = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    claim = models.ForeignKey(Claim, models.CASCADE, related_name="+")
    verdict = models.CharField(max_length=10, choices=Choice)
    # The reviewer wrote `claim` as part of this verdict.
    is_edit = models.BooleanField(default=False)
    # Allowed only for a project's one reviewer.
    own_claim = models.BooleanField(default=False)
    # For an approval: "keep" or "replace", by the original claim of each item that it contradicts.
    choices = models.JSONField(default=dict)
    # Verdicts given in one act are undone together.
    batch = models.UUIDField(default=uuid.uuid4)
    # The ids of what it changed, for review.actions.undoing. Empty once it cannot be undone.
    undo = models.JSONField(null=True)
    # Its reviewer's signed record of taking it back.
    retraction = models.JSONField(null=True)

    class Meta:
        ordering = ["created_at"]
        indexes = [models.Index(fields=["promotion"]), models.Index(fields=["reviewer", "created_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["promotion", "reviewer", "claim"],
                condition=Q(retraction__isnull=True),
                name="one_verdict",
            )
        ]


class ChangeRequest(Record):
    """A change to served knowledge, other than a promotion, that waits for more reviewers to agree."""

    class Kind(models.TextChoices):
        ARCHIVE = "archive", "archive {item}"
        RESTORE = "restore", "restore {item}"
        REPLACE = "replace", "replace {item} with {other}"
        KEEP_BOTH = "keep_both", "keep both {item} and {other}"
        MERGE = "merge", "merge {item} into {other}"
        WITHDRAW = "withdraw", "withdraw {item} from the commons"

    class Status(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        DECLINED = "declined"
        TAKEN_BACK = "taken_back", "taken back"
        VOID = "void", "void, as the item has changed"

    project = models.ForeignKey(Project, models.CASCADE, related_name="change_requests", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    item = models.ForeignKey(Item, models.CASCADE, related_name="change_requests")
    other = models.ForeignKey(Item, models.CASCADE, null=True, related_name="+")
    # Each item's `change` when it was asked. Once either differs the request is void, whatever `status` says.
    item_change = models.PositiveBigIntegerField()
    other_change = models.PositiveBigIntegerField(null=True)
    reason = models.TextField(blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)

    class Meta:
        indexes = [
            models.Index(
                fields=["project", "created_at"], condition=Q(status="waiting"), name="waiting_requests"
            )
        ]

    @property
    def sentence(self) -> str:
        """With {item} and {other} to fill in."""
        return str(self.Kind(self.kind).label)

    @property
    def in_words(self) -> str:
        other = self.other.claim.title if self.other else ""
        return self.sentence.format(item=f"“{self.item.claim.title}”", other=f"“{other}”")

    @property
    def standing(self) -> str:
        """Its status, once changes to its items are taken into account."""
        changes = (self.item.change, self.other.change if self.other else None)
        is_void = self.status == self.Status.WAITING and changes != (self.item_change, self.other_change)
        return self.Status.VOID if is_void else self.status

    @property
    def standing_in_words(self) -> str:
        return str(self.Status(self.standing).label).lower()

    @property
    def is_waiting(self) -> bool:
        return self.standing == self.Status.WAITING


class Support(models.Model):
    """One reviewer's agreement to a change request. The first is that of whoever asked."""

    request = models.ForeignKey(ChangeRequest, models.CASCADE, related_name="supports", db_index=False)
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["request", "reviewer"], name="one_support")]


class Decision(models.Model):
    """A line of the trail. Its words come from the rows that it points to, so a purge finds none here."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="decisions", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # One of review.trail.recording.Act.
    act = models.CharField(max_length=30)
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    other = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+", db_index=False)
    verdict = models.ForeignKey(Verdict, models.CASCADE, null=True, related_name="+")
    retirement = models.ForeignKey(Retirement, models.SET_NULL, null=True, related_name="+")
    request = models.ForeignKey(ChangeRequest, models.CASCADE, null=True, related_name="+")

    class Meta:
        indexes = [
            # With what they are about, so that other people's are passed over without being read.
            models.Index(fields=["project", "-id", "item", "other", "verdict"], name="trail"),
            index_where_set("other", "decisions_by_other"),
        ]


class Commons(models.Model):
    """The instance's one commons."""

    uuid = models.UUIDField(default=uuid.uuid4)
    is_public = models.BooleanField(default=False)
    # Counts changes to its entries, so that followers can catch up.
    changes = models.PositiveBigIntegerField(default=0)

    @property
    def space(self) -> str:
        return f"{OWN_REF}commons:{self.uuid}"


class Subscription(Record):
    """A project takes a commons' entries into its own queue."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="subscriptions", db_index=False)
    # Another Gleanwell's feed. Empty for this server's commons.
    url = models.CharField(max_length=500, blank=True)
    # Only entries about one of these. Empty for all.
    topics = models.JSONField(default=list)
    # The commons' key, pinned at the first reading and moved on only by its own signature.
    key = models.CharField(max_length=60, blank=True)
    cursor = models.PositiveBigIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    read_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "url"], name="one_subscription")]

    @property
    def state(self) -> State:
        return {"Topics": ", ".join(self.topics) or "Every topic"}


class Adoption(models.Model):
    """An entry of a commons that a project has taken. An item has one more for each correction."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="adoptions")
    # The item's own claim of the entry's words.
    wording = models.ForeignKey(Claim, models.CASCADE, related_name="+")
    url = models.CharField(max_length=500, blank=True)
    entry = models.UUIDField(db_index=True)
    series = models.UUIDField(db_index=True)
    # A correction that is still to be proposed, as another wording of the item is under review.
    is_waiting = models.BooleanField(default=False, db_index=True)
    # The commons' signed claim, and its counts when last read.
    claim = models.JSONField()
    corroborations = models.PositiveBigIntegerField(default=0)
    contradictions = models.PositiveBigIntegerField(default=0)
    withdrawn_at = models.DateTimeField(null=True)
    # Its commons has purged it, and this server has yet to.
    purge_due = models.BooleanField(default=False, db_index=True)

    class Meta:
        ordering = ["-id"]

    @property
    def is_in_use(self) -> bool:
        return self.has_words_of(self.item.claim)

    def has_words_of(self, claim: Claim) -> bool:
        """Under whatever tags and refs."""
        return (claim.title, claim.content) == (self.wording.title, self.wording.content)
