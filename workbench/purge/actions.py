"""Carries out purges."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from django.db import connection, transaction

from core import jobs
from core.access import Actor
from core.actions.projects import audit, lock_project
from core.batches import Batch
from core.models import Project
from review.models import Adoption
from traces.actions.writer import writing
from workbench.purge import plans
from workbench.purge.holders import HOLDERS
from workbench.purge.plans import Purge

RETRY_SECONDS = 5
READER_SECONDS = 0.1


def purge_conversation(actor: Actor, conversation_id: Any, version: str | None = None) -> Purge:
    plan = partial(plans.plan_conversation, actor, conversation_id)
    return _carry_out(
        actor.project, plan, partial(audit, actor, "purged conversation", str(conversation_id)), version
    )


def purge_item(actor: Actor, item_id: Any, version: str | None = None) -> Purge:
    plan = partial(plans.plan_item, actor, item_id)
    return _carry_out(actor.project, plan, partial(audit, actor, "purged item", str(item_id)), version)


def purge_person(actor: Actor, user_id: Any, *, keep_approved: bool, version: str | None = None) -> Purge:
    name = plans.get_former_member(actor, user_id).username
    plan = partial(plans.plan_person, actor, user_id, keep_approved=keep_approved)
    return _carry_out(actor.project, plan, partial(audit, actor, "purged former member", name), version)


def purge_withdrawn_entries() -> None:
    """Follows a commons that purged an entry. It has no say over what this team has added, which stays archived."""
    purge_adoptions(purge_adoptions.ids_in(Adoption.objects.filter(purge_due=True)))


@Batch
def purge_adoptions(ids: Sequence[Any]) -> None:
    for adoption in Adoption.objects.filter(id__in=ids, purge_due=True).select_related("item__project"):
        _carry_out(adoption.item.project, partial(_plan_adopted, adoption), lambda: None)


def _plan_adopted(adoption: Adoption) -> Purge:
    item = adoption.item
    Adoption.objects.filter(id=adoption.id).update(claim={}, purge_due=False)
    if not adoption.is_in_use:
        return Purge(item.project, claims=list(filter(adoption.has_words_of, item.claims.all())))
    if item.evidence.exists() or item.claims.exclude(author=None).exists():
        return Purge(item.project)
    return Purge(item.project, items=[item], claims=list(item.claims.all()))


def _carry_out(
    project: Project, plan: Callable[[], Purge], log: Callable[[], None], version: str | None = None
) -> Purge:
    """`version` is that of the plan that was shown, if any was."""
    # Under both locks, nothing is uploaded or extracted between the plan and its end.
    with writing(project, None):
        lock_project(project)
        purge = plan()
        purge.require_shown(version)
        for holder in HOLDERS:
            holder(purge)
        log()
        scrub_after_commit()
    return purge


def scrub_after_commit() -> None:
    """So that what was deleted is in no file of SQLite's either."""
    if connection.vendor == "sqlite":
        jobs.enqueue([jobs.new_job(f"{__name__}.HANDLER", "write-ahead log", jobs.Priority.WAITED_FOR)])
        transaction.on_commit(truncate_log, robust=True)


def empty_log(subject: str) -> None:
    """For when a reader, or a crash, kept the purge from doing so itself."""
    if not truncate_log():
        raise jobs.Later(RETRY_SECONDS)


def truncate_log() -> bool:
    """SQLite zeroes what is deleted, but its write-ahead log holds the old pages until this."""
    if connection.in_atomic_block:
        return False
    # Writers wait for as long as this waits for readers, and a backup reads for minutes.
    with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=READER_SECONDS)) as database:
        is_busy, *_ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy


HANDLER = jobs.Handler(empty_log)
