from typing import Any

from django.db import models
from django.utils import timezone

from core.models import Key, Record, User
from core.versions import State
from knowledge.models.items import Item
from knowledge.statements import refs_in
from knowledge.wording import LONGEST_REF, Wording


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
    # Equal for contents that differ only in the case and spacing of their prose.
    fingerprint = models.CharField(max_length=64, db_index=True)
    # The claim that first made this statement: itself, unless only the tags have changed since.
    # Compare these, and not claims' ids, to tell whether an item was reworded.
    original = models.ForeignKey(
        "self", models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )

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
    # An entry's words never change: a correction is a new entry. An item's entries share the first one's id.
    series = models.UUIDField()
    retirement = models.OneToOneField(Retirement, models.CASCADE, null=True, related_name="+")
    # The commons' counter when it was published, withdrawn or purged.
    change = models.PositiveBigIntegerField(unique=True)

    @property
    def state(self) -> State:
        return {"Title": self.claim.title, "Content": self.claim.content, "Tags": ", ".join(self.claim.tags)}


class Embedding(models.Model):
    """Kept so that a restart need not compute every vector again."""

    claim = models.OneToOneField(Claim, models.CASCADE, primary_key=True, related_name="embedding")
    model = models.CharField(max_length=800)
    vector = models.BinaryField()
