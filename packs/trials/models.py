"""The chain from a score back to a pack. `verifying` checks every link again.

Trial.body ─ names ─► each task's brief_cid, input_cid, output_cid and score; rendering_cid; pack_cid
Task.body  ─ names ─► its input_cid and output_cid
input_cid  ─ covers ► the brief's prompt and the rendering's CID
"""

from typing import Any

from django.db import models
from django.db.models import Q

from core.models import Key, Project, Record, User
from core.versions import State, version_of
from knowledge.models import Claim, Evidence, Item
from packs.models import Rendering
from packs.trials.briefs import LONGEST_NAME
from traces.models import Conversation


class Brief(Record):
    """Something to ask an agent, and how to score its answer. An edit makes another.

    `cid` covers `prompt`, `checks` and `rubric`. A purge empties those and the name, and leaves the CID.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="briefs", db_index=False)
    creator = models.ForeignKey(User, models.PROTECT, related_name="+")
    name = models.CharField(max_length=LONGEST_NAME)
    cid = models.CharField(max_length=64, db_index=True)
    prompt = models.TextField()
    # [{"kind", "text", "weight"}] and [{"text", "weight"}].
    checks = models.JSONField(default=list)
    rubric = models.JSONField(default=list)
    # What it tests, if it is about one item, and the wording that it was made for.
    item = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="briefs")
    claim = models.ForeignKey(Claim, models.SET_NULL, null=True, related_name="+")
    # Where a drafted brief came from, and that conversation's owner.
    is_drafted = models.BooleanField(default=False)
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="+")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # It and its outputs are conversation text, until someone who may read that shares it.
    is_private = models.BooleanField(default=False)
    # Offered for new trials. Not once it is archived, nor when it came with one trial, from a file.
    is_listed = models.BooleanField(default=True)
    # The brief that an edit of this one made.
    successor = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["project", "created_at", "id"])]

    @property
    def is_purged(self) -> bool:
        return not self.prompt

    @property
    def state(self) -> State:
        """Holds its text, so it is only for someone who may read that."""
        return {
            "Name": self.name,
            "Prompt": self.prompt,
            "Scored by": "\n".join(line["text"] for line in self.checks + self.rubric),
            "Offered for new trials": "yes" if self.is_listed else "no",
            "Private": "yes" if self.is_private else "no",
        }

    @property
    def version(self) -> str:
        """Every member sees it, so it is made from the id and not from the text, which never changes."""
        return version_of(
            {"id": self.id, "name": self.name, "listed": self.is_listed, "private": self.is_private}
        )


class Draft(Record):
    """A request for a model to write a brief from the moment before a quote was said."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        # What the model wrote gave the answer away, and was not kept.
        REFUSED = "refused"
        FAILED = "failed"
        CANCELLED = "cancelled"

    project = models.ForeignKey(Project, models.CASCADE, related_name="drafts")
    creator = models.ForeignKey(User, models.PROTECT, related_name="+")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    evidence = models.ForeignKey(Evidence, models.SET_NULL, null=True, related_name="+")
    model = models.CharField(max_length=60)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    reason = models.TextField(blank=True)
    # Calls in a row that the endpoint was too busy for.
    attempts = models.PositiveSmallIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)
    brief = models.ForeignKey(Brief, models.SET_NULL, null=True, related_name="+")


class SignedLater(Record):
    """The signature is over `body`, which holds CIDs and numbers but no text, so it outlasts a purge."""

    key = models.ForeignKey(Key, models.RESTRICT, null=True, related_name="+", db_index=False)
    body = models.JSONField(default=dict)
    signature = models.CharField(max_length=88, blank=True)

    class Meta:
        abstract = True

    @property
    def envelope(self) -> dict[str, Any] | None:
        return {"body": self.body, "signature": self.signature} if self.signature else None


class Trial(SignedLater):
    """One rendering, tried on some briefs.

    Once it is done, `body` is its result (`core.signing.shapes.TrialResult`), signed with the project's key, and
    `cid` covers that body.
    """

    class Status(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        CANCELLED = "cancelled"

    class Verdict(models.TextChoices):
        PASS = "pass"
        FAIL = "fail"

    project = models.ForeignKey(Project, models.CASCADE, related_name="trials", db_index=False)
    creator = models.ForeignKey(User, models.PROTECT, related_name="+")
    rendering = models.ForeignKey(Rendering, models.CASCADE, related_name="trials")
    # Another pack's rendering, which gets the same briefs.
    predecessor = models.ForeignKey(Rendering, models.CASCADE, null=True, related_name="+")
    # Configured models. `model` is empty when outside agents answer.
    model = models.CharField(max_length=60, blank=True)
    judge = models.CharField(max_length=60)
    answer_words = models.PositiveSmallIntegerField()
    # Whether to take an earlier trial's output for the same input and model.
    reuses = models.BooleanField(default=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    # Empty until it is done, and then too if there were too few briefs or too many errors.
    verdict = models.CharField(max_length=4, choices=Verdict, blank=True)
    # Why it waits, or the verdict in words.
    reason = models.TextField(blank=True)
    # Calls in a row that the endpoint was too busy for.
    attempts = models.PositiveSmallIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)
    cid = models.CharField(max_length=64, blank=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["project", "created_at", "id"]),
            models.Index(fields=["project"], condition=Q(verdict="fail"), name="failed_trials"),
        ]

    @property
    def is_outside(self) -> bool:
        return not self.model

    def rendering_on(self, side: str) -> Rendering | None:
        if side == Task.Side.WITHOUT:
            return None
        return self.rendering if side == Task.Side.WITH else self.predecessor


class Task(SignedLater):
    """One brief on one side of a trial.

    `input_cid` covers the brief's prompt, the CID of the side's rendering and the length asked for. `output_cid`
    covers the bytes of `output`. `body` (`core.signing.shapes.TrialOutput`) ties the two to this task, and is
    signed by the outside agent that answered, or else with the project's key.
    """

    class Side(models.TextChoices):
        WITHOUT = "without"
        WITH = "with"
        PREDECESSOR = "predecessor"

    class Status(models.TextChoices):
        WAITING = "waiting"
        ANSWERED = "answered"
        SCORED = "scored"
        ERROR = "error"

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="tasks", db_index=False)
    brief = models.ForeignKey(Brief, models.RESTRICT, related_name="tasks")
    # The brief's place in the trial.
    position = models.PositiveSmallIntegerField()
    side = models.CharField(max_length=12, choices=Side)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    error = models.TextField(blank=True)
    input_cid = models.CharField(max_length=64, db_index=True)
    # Redacted. Empty again once purged. Read it only through `queries.readable`.
    output = models.TextField(blank=True)
    output_cid = models.CharField(max_length=64, blank=True, db_index=True)
    is_reused = models.BooleanField(default=False)
    # Whether each of the brief's checks, and then each line of its rubric, was met.
    marks = models.JSONField(default=list)
    # The judge, by the name that its endpoint knows.
    judged_by = models.TextField(blank=True)
    # From 0 to 1, in steps of 0.001. Never set on an error.
    score = models.FloatField(null=True)
    # An outside agent's hold on it.
    claimant = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    lease = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "position", "side"], name="one_task_a_side")]
