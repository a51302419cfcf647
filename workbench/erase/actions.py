"""Takes an erasure from a pasted text to its end.

A request does what it can in a moment, and a job does the rest. Every step can be repeated, so a crash only delays it.
"""

import math
import time
import uuid
from contextlib import suppress
from datetime import timedelta
from itertools import islice
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core import erasures, jobs
from core.access import Actor, get_or_refuse
from core.actions.projects import audit, lock_project
from core.clock import trusted_now
from core.errors import Conflict, Invalid
from core.marks import BLACK
from core.models import Erasure, Project
from core.models.erasures import CONFIRMED
from core.redaction import REDACTED
from core.redaction.recognising import ANCHOR_BYTES
from core.roles import Ability
from knowledge.actions.items import next_change
from review.queries import require_person
from traces.actions.writer import writing
from traces.models import Message
from workbench.erase import finding
from workbench.erase.columns import Table, tables
from workbench.erase.files import clear_files, renew_statistics
from workbench.erase.rewriting import rewrite
from workbench.purge.plans import in_parts

SHORTEST, LONGEST, FEWEST_DIFFERENT = ANCHOR_BYTES, 10_000, 4
MOST_A_PROJECT = 200
# A text that stands in more items than this, and in more than a tenth of them, is a common phrase.
MOST_ITEMS = 20
MOST_LISTED = 20
REQUEST_SECONDS = 3
# How long a transaction goes on to further rows, while the project's other writers wait.
TRANSACTION_SECONDS = 0.1
RETRY_SECONDS = 2
# A request that was under way may have stored the text without a lock. By this time it has ended.
LOOK_AGAIN_AFTER = timedelta(minutes=1)
UNCONFIRMED_KEPT_FOR = timedelta(hours=1)
_AROUND_A_PASTE = "\u200b\u200c\u200d\u2060\ufeff"

Status = Erasure.Status


def erasures_for(actor: Actor) -> QuerySet[Erasure]:
    require_person(actor, Ability.ADMINISTER)
    return actor.project.erasures.select_related("user").order_by("-created_at", "id")


def get_erasure(actor: Actor, erasure_id: Any) -> Erasure:
    return get_or_refuse(erasures_for(actor), id=erasure_id)


def look_for(actor: Actor, pasted: str) -> Erasure:
    """Counts, and changes no text. The count tells something of private conversations, so it is logged."""
    require_person(actor, Ability.ADMINISTER)
    sealed = erasures.seal_digests(_checked(pasted))
    with transaction.atomic():
        erasure = actor.project.erasures.create(user=actor.user, sealed_digests=sealed)
        audit(actor, "looked for a text to erase", str(erasure.id))
        _enqueue(erasure, "count")
    return _begun(erasure)


def confirm(actor: Actor, erasure_id: Any) -> Erasure:
    project = actor.project
    with writing(project, None):
        lock_project(project)
        erasure = get_erasure(actor, erasure_id)
        if erasure.is_confirmed:
            return erasure
        if refusal := refusal_of(erasure):
            raise Conflict(refusal, code="not_erasable")
        erasure.status = Status.ERASING
        erasure.save(update_fields=["status"])
        _note_change(project)
        audit(actor, "erased a text", f"{erasure.id}, which stood {erasure.total:,} times")
        _enqueue(erasure, "erase")
    erasures.follow(project)
    return _begun(erasure)


def refusal_of(erasure: Erasure) -> str:
    """Why the text may not be erased. Empty if it may."""
    project = erasure.project
    if erasure.status == Status.COUNTING:
        return "It is still being counted. See where it stands first."
    if erasure.item_count > MOST_ITEMS and erasure.item_count * 10 > project.items.count():
        return (
            f"It stands in {erasure.item_count:,} items, so it is too common to erase."
            " Paste a longer text that only the secret matches."
        )
    if project.erasures.filter(status__in=CONFIRMED).count() >= MOST_A_PROJECT:
        return f"A project recognises up to {MOST_A_PROJECT} erased texts. Forget an old one first."
    return ""


def forget(actor: Actor, erasure_id: Any) -> Erasure:
    """Discards a count, or stops recognising an erased text. What was erased stays erased."""
    with writing(actor.project, None):
        lock_project(actor.project)
        erasure = get_erasure(actor, erasure_id)
        if erasure.is_confirmed and erasure.is_working:
            raise Conflict("It is still being erased. Wait until that is done.")
        Erasure.objects.filter(id=erasure.id).delete()
        if erasure.is_confirmed:
            _note_change(actor.project)
            audit(actor, "forgot an erased text", str(erasure.id))
    return erasure


def forget_unconfirmed() -> None:
    old = Erasure.objects.filter(created_at__lt=trusted_now() - UNCONFIRMED_KEPT_FOR)
    old.exclude(status__in=CONFIRMED).delete()


def carry_on(subject: str) -> None:
    erasure_id, step = subject.split()
    if not (erasure := Erasure.objects.filter(id=erasure_id).select_related("project").first()):
        return
    if step == "count":
        _count(erasure, math.inf)
        return
    _erase(erasure, math.inf)
    if erasure.is_working or not erasure.erased_at:
        raise jobs.Later(RETRY_SECONDS)
    if (wait := erasure.erased_at + LOOK_AGAIN_AFTER - timezone.now()) > timedelta(0):
        raise jobs.Later(min(wait, LOOK_AGAIN_AFTER).total_seconds())
    # Messages are written only under the lock.
    others = [table for table in tables().values() if table.model is not Message]
    if _sweep(erasure, others, math.inf):
        renew_statistics()
        _set(erasure, Status.CLEARING)
        raise jobs.Later(0)


HANDLER = jobs.Handler(carry_on)


def _checked(pasted: str) -> str:
    """No refusal repeats the text."""
    text = pasted.strip().strip(_AROUND_A_PASTE).strip()
    characters = "".join(text.split()).lower()
    if len(text) > LONGEST:
        raise Invalid(
            f"Paste up to {LONGEST:,} characters. Erase a longer text in parts, or purge what holds it."
        )
    if len(characters.encode(errors="replace")) < SHORTEST or len(set(characters)) < FEWEST_DIFFERENT:
        raise Invalid(
            f"Paste at least {SHORTEST} characters, not counting spaces, of which {FEWEST_DIFFERENT} differ."
            " A shorter text would take unrelated words with it, so include what stands beside it."
        )
    if BLACK in text or characters in REDACTED.lower():
        raise Invalid(
            "That holds the mark for text that is already gone. Paste only what is still to be erased."
        )
    return text


def _enqueue(erasure: Erasure, step: str) -> None:
    job = jobs.new_job(f"{__name__}.HANDLER", f"{erasure.id} {step}", jobs.Priority.WAITED_FOR)
    job.due_at = timezone.now() + timedelta(seconds=REQUEST_SECONDS)
    jobs.enqueue([job])


def _begun(erasure: Erasure) -> Erasure:
    with suppress(finding.OutOfTime):
        step = _erase if erasure.is_confirmed else _count
        step(erasure, time.monotonic() + REQUEST_SECONDS)
    return erasure


def _count(erasure: Erasure, deadline: float) -> None:
    if erasure.status != Status.COUNTING:
        return
    counted = finding.count(erasure.project, erasures.recogniser_of([erasure]), deadline)
    _set(
        erasure,
        Status.COUNTED,
        places=dict(counted.places),
        conversation_ids=list(map(str, islice(counted.conversations, MOST_LISTED))),
        item_ids=list(map(str, islice(counted.items, MOST_LISTED))),
        conversation_count=len(counted.conversations),
        item_count=len(counted.items),
    )


def _erase(erasure: Erasure, deadline: float) -> None:
    if erasure.status == Status.ERASING:
        _sweep(erasure, list(tables().values()), deadline)
        renew_statistics()
        with writing(erasure.project, None):
            lock_project(erasure.project)
            # An extraction that began before this change starts again.
            _set(erasure, Status.CLEARING, erased_at=timezone.now(), change=next_change(erasure.project_id))
    if erasure.status == Status.CLEARING and clear_files(erasure):
        _set(erasure, Status.DONE)


def _sweep(erasure: Erasure, swept: list[Table], deadline: float) -> bool:
    """Erases from these tables, and gives whether any held the text."""
    recogniser, has_found = erasures.recogniser_of([erasure]), False
    for table in swept:
        for part in in_parts(finding.find(erasure.project, table, recogniser, deadline)):
            has_found, due = True, [found.row_id for found in reversed(part)]
            while due:
                finding.check_time(deadline)
                _rewrite_some(erasure.project, table, due)
    return has_found


def _rewrite_some(project: Project, table: Table, due: list[Any]) -> None:
    """Takes the ids that it has dealt with from the end of `due`."""
    with writing(project, None):
        lock_project(project)
        until = time.monotonic() + TRANSACTION_SECONDS
        while due:
            # Read only now, as an earlier row's rewriting may have changed or deleted this one.
            for row in table.model._base_manager.select_for_update(no_key=True).filter(pk=due.pop()):
                rewrite(row)
            if time.monotonic() > until:
                break
    if due:
        # Writers who wait for SQLite only look now and then, so leave it free for as long as it was taken.
        time.sleep(TRANSACTION_SECONDS)


def _set(erasure: Erasure, status: str, **fields: Any) -> None:
    """The request and the job may both be at work, so this changes nothing if the other has got further."""
    Erasure.objects.filter(id=erasure.id, status=erasure.status).update(status=status, **fields)
    with suppress(Erasure.DoesNotExist):
        erasure.refresh_from_db()


def _note_change(project: Project) -> None:
    has_any = project.erasures.filter(status__in=CONFIRMED).exists()
    project.erasures_version = uuid.uuid4() if has_any else None
    project.save(update_fields=["erasures_version"])
