"""The job that compares new proposals with other items, as extraction does with its findings."""

import time
import uuid
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core import endpoints, jobs
from core.access import Actor, nominates_automatically
from core.embedded import catalogue
from core.identities import project_itself
from core.llm.chat import Chat
from core.llm.failures import ModelFailure, RateLimited
from core.models import Job, Project
from core.spending import CappedLedger
from extraction.actions.matching import match, original_of
from extraction.pipeline.judge import DISTINCT, SAME, SHORTLIST, compare
from knowledge import search
from knowledge.actions.evidence import link_contradiction
from knowledge.indexing import Meaning
from knowledge.merges import lesson_split_from
from knowledge.models import Item, Relation, Tier
from knowledge.wording import fingerprint_of
from memory import front_matter
from memory.imports.sameness import differ_in_context, differ_in_scope_or_code
from memory.models import Origin
from memory.shapes import SKILL
from review.actions.withdrawing import archive
from review.trail.recording import Act

# Fetched, so that a shortlist is left after the proposal itself and the rest of its batch are taken out.
CANDIDATES = 30
# The job then makes way for others.
TURN_SECONDS = 10
RETRY_SECONDS, LONGEST_RETRY_SECONDS = 30, 24 * 3600
NO_MODEL = "No model is set up, and the embedded model is downloaded only when a goal needs it."


class _NoModel(Exception):
    pass


def schedule(actor: Actor, batch: uuid.UUID) -> None:
    priority = jobs.Priority.LIVE if actor.agent else jobs.Priority.BULK
    jobs.enqueue([_job(actor.project, batch, priority)])


def merge_batch(batch: str) -> None:
    waiting = Origin.objects.filter(batch=uuid.UUID(batch)).select_related("item__claim", "item__project")
    deadline = time.monotonic() + TURN_SECONDS
    while origin := waiting.order_by("item__created_at").first():
        if time.monotonic() > deadline:
            raise jobs.Later(1)
        try:
            _merge(origin.item, is_first_try=not origin.problem)
        except _NoModel:
            _finish(origin.item, NO_MODEL)
        except (endpoints.Obstacle, RateLimited) as obstacle:
            waiting.exclude(problem=str(obstacle)).update(problem=str(obstacle))
            raise jobs.Later(getattr(obstacle, "seconds", RETRY_SECONDS)) from None
        except ModelFailure as failure:
            _postpone(origin.item, str(failure))


def give_up(batch: str, reason: str) -> None:
    Origin.objects.filter(batch=uuid.UUID(batch)).update(batch=None, problem=reason)


HANDLER = jobs.Handler(merge_batch, give_up)


def _job(project: Project, batch: uuid.UUID, priority: jobs.Priority) -> Job:
    """A project's batches take turns, so that each meets those before it."""
    lane = endpoints.EMBEDDED if endpoints.is_embedded(endpoints.DEFAULT) else f"{project.id} proposals"
    return jobs.new_job(f"{__name__}.HANDLER", batch, priority, lane=lane)


@transaction.atomic
def _postpone(item: Item, problem: str) -> None:
    """In a batch of its own, so that the others go on. It waits as long as it has waited, up to a day."""
    batch, now = uuid.uuid4(), timezone.now()
    Origin.objects.filter(item=item).update(batch=batch, problem=problem)
    seconds = min(max((now - item.created_at).total_seconds(), RETRY_SECONDS), LONGEST_RETRY_SECONDS)
    job = _job(item.project, batch, jobs.Priority.BULK)
    job.due_at = now + timedelta(seconds=seconds)
    jobs.enqueue([job])


def _merge(item: Item, is_first_try: bool) -> None:
    project, wording = item.project, item.claim.wording

    def overtaken() -> bool | None:
        claim_id = item.claim_id
        item.refresh_from_db()
        if (
            item.tier != Tier.LOCAL
            or item.status == Item.Status.ARCHIVED
            or item.review == Item.Review.REJECTED
        ):
            return _finish(item)
        # Under new words it stays due, and is taken up again.
        return True if item.claim_id != claim_id else None

    file = Origin.objects.filter(item=item).values_list("file", flat=True).first() or ""

    def judge(statement: str, others: Sequence[str]) -> list[str]:
        relations = _judge(project, is_first_try, statement, others)
        return [
            DISTINCT if relation == SAME and _must_stay_apart(item, file, other) else relation
            for other, relation in zip(others, relations, strict=True)
        ]

    def nearest(meaning: Meaning) -> list[Item]:
        near = search.neighbours(project, item.owner_id, wording.text, meaning, CANDIDATES)
        allowed = _comparable(item, [one.id for one in near])
        return [one for one in near if one.id in allowed][:SHORTLIST]

    def join(matched: Item) -> bool | None:
        """It adds no corroboration: an agent may only be repeating what it was served."""
        original = original_of(matched)
        lesson = lesson_split_from(original, wording)
        if original == item or (lesson and original_of(lesson) != original):
            return None
        if original.review != Item.Review.UNNOMINATED and nominates_automatically(project, item.owner_id):
            # It was bound for the queue, so reviewers may see it, and undo the merge.
            item.review = Item.Review.PENDING
        Relation.objects.get_or_create(source=item, target=original, kind=Relation.Kind.DUPLICATES)
        archive(
            item, project_itself(project.id), f"It says the same as item {original.id}.", Act.MERGED, original
        )
        return _finish(item)

    def add(meaning: Meaning, opposed: list[Item]) -> bool:
        search.remember_meaning(item.claim, meaning)
        for other in opposed:
            link_contradiction(item, other)
        return _finish(item)

    match(
        project,
        wording,
        settled=overtaken,
        nearest=nearest,
        judge=judge,
        join=join,
        add=add,
    )


def _comparable(item: Item, ids: list[Any]) -> set[Any]:
    """Not those that are still to be compared, nor those that its author has already told apart by a link."""
    others = Item.objects.filter(id__in=ids).exclude(origin__batch__isnull=False)
    others = others.exclude(id__in=item.relations_out.values("target"))
    # Joining an item that is not in the queue must not keep this one out of it.
    reviewed = ~Q(review=Item.Review.UNNOMINATED)
    own = Q(owner=item.owner_id, status=Item.Status.ACTIVE, goal_version=None)
    others = others.filter(reviewed | own if item.review == Item.Review.UNNOMINATED else reviewed)
    if SKILL in item.claim.tags:
        others = others.filter(type=item.type)
    return set(others.values_list("id", flat=True))


def _must_stay_apart(item: Item, file: str, other: str) -> bool:
    """Whatever the model says. A reviewer can still merge them, and sees both."""
    content = item.claim.content
    if differ_in_scope_or_code(content, other):
        return True
    # Merging would drop a skill's name and the tools that it may use.
    if (settings := front_matter.split(content)[0].block) and settings not in other:
        return True
    # A file's author wrote two rules, or has since changed one.
    from_file = Origin.objects.filter(
        item__project=item.project_id, item__claim__fingerprint=fingerprint_of(other), file=file
    )
    return bool(file) and (differ_in_context(content, other) or from_file.exists())


def _judge(project: Project, is_first_try: bool, statement: str, others: Sequence[str]) -> list[str]:
    is_embedded = endpoints.is_embedded(endpoints.DEFAULT)
    if is_embedded and not catalogue.is_fetched():
        raise _NoModel
    with endpoints.calling(endpoints.DEFAULT, is_first_try=is_first_try) as model:
        return compare(statement, others, Chat(model, CappedLedger(project, not is_embedded)))


def _finish(item: Item, problem: str = "") -> bool:
    Origin.objects.filter(item=item).update(batch=None, problem=problem)
    Item.objects.filter(id=item.id, nominate_at__isnull=False).update(nominate_at=timezone.now())
    return True
