import uuid
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from core.models import Key, Project, Record, User
from goals.models import Goal, GoalVersion
from knowledge.layout import Statement
from knowledge.statements import quote_digest, refs_in
from knowledge.wording import LONGEST_REF, Wording
from traces.models import Conversation, Message


class Tier(models.TextChoices):
    LOCAL = "local"
    TEAM = "team"
    COMMONS = "commons"


# The lists that people browse. Each has its index.
SHELVES = {
    "approved": Q(review="approved", status="active"),
    "unreviewed": (Q(review="unnominated") | Q(review="pending")) & Q(status="active"),
    "rejected": Q(review="rejected", status="active"),
    "archived": Q(status="archived"),
}


class Item(Record):
    """A stable id for one piece of knowledge. Its words are in its claims."""

    class Status(models.TextChoices):
        ACTIVE = "active"
        ARCHIVED = "archived"

    class Review(models.TextChoices):
        """How the item has fared on its way to the team. The review app writes it."""

        UNNOMINATED = "unnominated"
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"

    project = models.ForeignKey(Project, models.CASCADE, related_name="items", db_index=False)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # The goal version that first extracted it. Empty for an item that someone wrote.
    goal_version = models.ForeignKey(GoalVersion, models.RESTRICT, null=True, related_name="items")
    # Every goal that has found it.
    goals = models.ManyToManyField(Goal, related_name="items")
    # The wording that is shown and served.
    claim = models.ForeignKey("Claim", models.RESTRICT, related_name="+")
    type = models.CharField(max_length=20, default="semantic")
    tier = models.CharField(max_length=10, choices=Tier, default=Tier.LOCAL)
    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    review = models.CharField(max_length=20, choices=Review, default=Review.UNNOMINATED)
    review_reason = models.TextField(blank=True)
    reviewed_at = models.DateTimeField(null=True)
    # When to consider it for automatic nomination to the next tier, and to place it in the queue again.
    nominate_at = models.DateTimeField(null=True)
    # When something that it refers to was last reported changed.
    refs_changed_at = models.DateTimeField(null=True)
    # Its id on the machine that its owner pushed it from.
    pushed_as = models.UUIDField(null=True, db_index=True)
    # A purged item stays as a tombstone: archived, with no words, and shown nowhere.
    purged_at = models.DateTimeField(null=True)

    # Kept up as evidence arrives, so that the queue sorts without counting.
    confidence = models.FloatField(default=1)
    evidence_count = models.PositiveIntegerField(default=0)
    conversation_count = models.PositiveIntegerField(default=0)
    people_count = models.PositiveIntegerField(default=0)
    rank = models.FloatField(default=1)

    # The project's change counter when the wording, status or audience last changed.
    change = models.PositiveBigIntegerField(default=0)
    updated_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["project", "change"]),
            # Without it, SQLite answers a lookup of a dozen ids by scanning the whole project.
            models.Index(fields=["project", "id"], name="items_by_id"),
            models.Index(fields=["project", "created_at", "id"]),
            models.Index(
                fields=["nominate_at"], condition=Q(nominate_at__isnull=False), name="items_to_nominate"
            ),
            models.Index(
                fields=["project", "reviewed_at"], condition=Q(review="rejected"), name="rejected_items"
            ),
            # Partial, as SQLite would take an index on `review` or `status` even for a look-up by ids.
            *(
                models.Index(fields=["project", "created_at", "id"], condition=condition, name=f"{name}_list")
                for name, condition in SHELVES.items()
            ),
            models.Index(
                fields=["project", "-rank", "created_at", "id"],
                condition=Q(review="unnominated", status="active", purged_at=None),
                name="unnominated_items",
            ),
        ]

    @property
    def is_served(self) -> bool:
        return self.tier != Tier.LOCAL and self.status == self.Status.ACTIVE

    @property
    def statement(self) -> Statement:
        return Statement(str(self.id), self.claim_id, self.claim.title, self.claim.content)


class SignedRecord(models.Model):
    key = models.ForeignKey(Key, models.RESTRICT, related_name="+", db_index=False)
    # Empty once purged.
    body = models.JSONField()
    signature = models.CharField(max_length=88)

    class Meta:
        abstract = True

    @property
    def envelope(self) -> dict[str, Any]:
        return {"body": self.body, "signature": self.signature}

    @property
    def basis(self) -> str:
        return str(self.body.get("basis", ""))


class Claim(SignedRecord):
    """One wording of an item. Never changed: an edit makes another."""

    # The content address: the SHA-256 of what was signed.
    id = models.CharField(primary_key=True, max_length=64)
    created_at = models.DateTimeField(default=timezone.now)
    item = models.ForeignKey(Item, models.CASCADE, related_name="claims")
    title = models.CharField(max_length=200)
    content = models.TextField()
    tags = models.JSONField(default=list)
    # The person who answers for it, also when their agent wrote it. Empty when no person does.
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # Equal for contents that differ only in case and spacing.
    fingerprint = models.CharField(max_length=64, db_index=True)

    @property
    def wording(self) -> Wording:
        return Wording(self.title, self.content, tuple(self.tags), refs_in(self.body))

    @property
    def claim_id(self) -> str:
        return self.id

    @property
    def envelope(self) -> dict[str, Any]:
        return {**super().envelope, "claim_id": self.id}


class Reference(models.Model):
    """One of the refs of an item's current claim, for finding the items that a change touches."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="references")
    uri = models.CharField(max_length=LONGEST_REF, db_index=True)


class Retirement(SignedRecord):
    """Why a claim stopped being served."""

    claim = models.ForeignKey(Claim, models.CASCADE, related_name="retirements")
    created_at = models.DateTimeField(default=timezone.now)
    # When the item was restored.
    lifted_at = models.DateTimeField(null=True)


class Publication(Record):
    """An item's generalised version in the commons. Its id and claim are all that other projects see."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="publications")
    claim = models.OneToOneField(Claim, models.CASCADE, related_name="publication")
    retirement = models.OneToOneField(Retirement, models.CASCADE, null=True, related_name="+")
    # The commons' counter when it was published, withdrawn or purged.
    change = models.PositiveBigIntegerField(unique=True)


class Evidence(models.Model):
    """A verbatim quote. It is a copy, so that it outlives its conversation."""

    class Audience(models.TextChoices):
        OWNER = "owner"
        REVIEWERS = "reviewers"
        EVERYONE = "everyone"

    item = models.ForeignKey(Item, models.CASCADE, related_name="evidence", db_index=False)
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="evidence")
    message = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="evidence")
    # The conversation's owner, who may not be the item's.
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    audience = models.CharField(max_length=10, choices=Audience)
    quote = models.TextField()
    salt = models.UUIDField(default=uuid.uuid4)
    start = models.PositiveIntegerField()
    speaker = models.CharField(max_length=10)
    correction = models.BooleanField(default=False)
    said_at = models.DateTimeField()
    trace_id = models.CharField(max_length=64, blank=True)
    span_id = models.CharField(max_length=64, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["item", "conversation"]),
            models.Index(fields=["item", "said_at"]),
            models.Index(fields=["item", "owner", "speaker"]),
        ]

    @property
    def digest(self) -> str:
        return quote_digest(self.salt.hex, self.quote)


class PurgedQuote(models.Model):
    """The tombstone of a quote that a claim may name."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="purged_quotes")
    digest = models.CharField(max_length=64)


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
    publication = models.ForeignKey(Publication, models.CASCADE, null=True, related_name="endorsements")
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
        ]


class Relation(models.Model):
    class Kind(models.TextChoices):
        CONTRADICTS = "contradicts"
        SUPERSEDES = "supersedes"
        # Becomes a supersession when a person approves the source.
        WOULD_SUPERSEDE = "would_supersede"
        # The source was a proposal, and was merged into the target.
        DUPLICATES = "duplicates"
        SUPPORTS = "supports"
        ELABORATES = "elaborates"
        CAUSED_BY = "caused_by"
        REFERENCES = "references"

    source = models.ForeignKey(Item, models.CASCADE, related_name="relations_out")
    target = models.ForeignKey(Item, models.CASCADE, related_name="relations_in")
    kind = models.CharField(max_length=20, choices=Kind)
    created_at = models.DateTimeField(auto_now_add=True)
    # When a reviewer settled a contradiction, or restored a superseded item.
    resolved_at = models.DateTimeField(null=True)
    resolved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "target", "kind"], name="one_relation")]
        indexes = [
            models.Index(fields=["id"], condition=Q(kind="contradicts", resolved_at=None), name="unsettled")
        ]


class Embedding(models.Model):
    """Kept so that a restart need not compute every vector again."""

    claim = models.OneToOneField(Claim, models.CASCADE, primary_key=True, related_name="embedding")
    model = models.CharField(max_length=800)
    vector = models.BinaryField()


class Delivery(Record):
    """One occasion on which approved items were handed to a person's agent. It holds no text."""

    class Channel(models.TextChoices):
        SEARCH = "search"
        PULL = "pull"
        FIND = "find"
        HOOK = "hook"
        INSTRUCTIONS = "instructions"
        PACK = "pack"
        BRIEFING = "briefing"

    project = models.ForeignKey(Project, models.CASCADE, related_name="deliveries", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    channel = models.CharField(max_length=20, choices=Channel)
    # The conversation's `external_id`, where known. The conversation itself usually arrives later.
    conversation_key = models.CharField(max_length=500, blank=True)
    rendering_cid = models.CharField(max_length=64, blank=True)
    item_count = models.PositiveIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["project", "created_at"]),
            models.Index(fields=["user", "project", "created_at"]),
            models.Index(fields=["project", "conversation_key", "created_at"]),
        ]


class Serving(models.Model):
    """One wording in a delivery. There will be millions, so it is narrow and has two indexes."""

    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="servings", db_index=False)
    position = models.PositiveIntegerField()
    item = models.ForeignKey(Item, models.CASCADE, related_name="servings", db_index=False)
    claim = models.ForeignKey(Claim, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    # The delivery's time, copied so that an item's history needs no join.
    served_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["delivery", "position"]), models.Index(fields=["item", "served_at"])]
