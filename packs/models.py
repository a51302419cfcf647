import hashlib
import re

from django.db import models
from django.db.models import Q
from django.utils.text import slugify

from core.models import Project, Record, User
from core.text import tokens_in
from core.versions import State, version_of
from knowledge.layout import Level, Statement
from knowledge.models import Claim, Item

LONGEST_NAME = 100
# A skill's description may be no longer.
LONGEST_DESCRIPTION = 1024


class Pack(Record):
    """A ranked selection of claims. Only its place in the catalog ever changes."""

    class Catalog(models.TextChoices):
        PINNED = "pinned", "Pinned"
        ON_DEMAND = "on_demand", "On demand"
        ONE_OFF = "one_off", "One-off"

    project = models.ForeignKey(Project, models.CASCADE, related_name="packs", db_index=False)
    creator = models.ForeignKey(User, models.PROTECT, related_name="+")
    name = models.CharField(max_length=LONGEST_NAME)
    description = models.TextField(blank=True)
    cid = models.CharField(max_length=64, db_index=True)
    token_budget = models.PositiveIntegerField(null=True)
    catalog = models.CharField(max_length=10, choices=Catalog, default=Catalog.ON_DEMAND)
    supersedes = models.ForeignKey("self", models.SET_NULL, null=True, related_name="successors")
    # Every pack before it, nearest first. These outlast the packs, so that a skill can still be upgraded.
    ancestor_ids = models.JSONField(default=list)
    # A trial rests on it, so it stays.
    cited = models.BooleanField(default=False)
    # Empty while it is pinned or cited.
    expires_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["project", "catalog", "created_at"])]

    @property
    def pinned(self) -> bool:
        return self.catalog == self.Catalog.PINNED

    @property
    def state(self) -> State:
        successors = sorted(self.successors.all(), key=lambda successor: successor.created_at)
        return {
            "Place in the catalog": self.get_catalog_display(),
            "Superseded by": ", ".join(successor.name for successor in successors),
        }

    @property
    def version(self) -> str:
        return version_of(self.state)

    @property
    def skill_name(self) -> str:
        """Up to 64 of a-z, 0-9 and single hyphens, as the Agent Skills format demands."""
        slug = slugify(re.sub(r"[\W_]+", "-", self.name))[:64].strip("-")
        return slug or f"pack-{hashlib.sha256(self.name.encode()).hexdigest()[:8]}"


class Entry(models.Model):
    class Problem(models.TextChoices):
        WITHDRAWN = "withdrawn"
        SUPERSEDED = "superseded"
        REWORDED = "reworded"
        # Its approval was undone.
        UNAPPROVED = "unapproved"

    pack = models.ForeignKey(Pack, models.CASCADE, related_name="entries", db_index=False)
    rank = models.PositiveIntegerField()
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    claim = models.ForeignKey(Claim, models.CASCADE, related_name="+")
    level = models.CharField(max_length=10, choices=[(level.value, level.value) for level in Level])

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pack", "rank"], name="one_entry_a_rank")]

    @property
    def problem(self) -> str:
        """What has become of the claim since, as `packs_for` found. Empty while it is current."""
        return getattr(self, "found_problem", "")

    @property
    def title(self) -> str:
        """To show. Empty once it is purged or unapproved, as is `content`."""
        return "" if self.problem == self.Problem.UNAPPROVED else self.claim.title

    @property
    def content(self) -> str:
        return "" if self.problem == self.Problem.UNAPPROVED else self.claim.content

    @property
    def statement(self) -> Statement:
        return Statement(str(self.item_id), self.claim_id, self.claim.title, self.claim.content)


class Rendering(Record):
    """The exact Markdown that an agent reads. It never changes, except that a purge empties it."""

    pack = models.ForeignKey(Pack, models.CASCADE, related_name="renderings", db_index=False)
    cid = models.CharField(max_length=64)
    markdown = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pack", "cid"], name="one_rendering_a_cid")]

    @property
    def tokens(self) -> int:
        return tokens_in(self.markdown)


class Dataset(Record):
    """Questions about approved items, for teaching a model the project."""

    class Status(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    creator = models.ForeignKey(User, models.PROTECT, related_name="+")
    model = models.CharField(max_length=60)
    questions_per_item = models.PositiveSmallIntegerField()
    test_percent = models.PositiveSmallIntegerField()
    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    # Why it waits, or why the last item failed.
    reason = models.TextField(blank=True)
    # Calls in a row that the endpoint was too busy for.
    attempts = models.PositiveSmallIntegerField(default=0)
    total = models.PositiveIntegerField()
    processed = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)


class Example(models.Model):
    """One item's questions in a dataset. The answer is the claim's content."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="examples")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    claim = models.ForeignKey(Claim, models.CASCADE, related_name="+")
    is_pending = models.BooleanField(default=True)
    questions = models.JSONField(default=list)

    class Meta:
        indexes = [
            models.Index(fields=["dataset", "id"], condition=Q(is_pending=True), name="pending_examples")
        ]
