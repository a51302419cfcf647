"""Compares the database with what senders were told, and shows that it would notice a difference."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from django.db import transaction
from django.db.models import F, Model

from benchmarks.faults_traffic import RULE, SERVICE, UNREAD, Record
from extraction.models import Backfill, Run
from goals.models import Goal
from knowledge.models import Evidence, Item
from traces.models import Conversation, Message


def faults_in(record: Record) -> list[str]:
    return [*_in_messages(record), *_in_runs(record), *_in_items(record)]


def _in_messages(record: Record) -> Iterator[str]:
    stored = defaultdict(list)
    for name, text in Message.objects.order_by("position").values_list("conversation__external_id", "text"):
        stored[name].append(text)
    for name in stored.keys() | record.acknowledged.keys():
        if stored[name] != (sent := record.acknowledged.get(name, [])):
            yield f"messages: {name} has {len(stored[name])} where {len(sent)} were acknowledged, or others"


def _in_runs(record: Record) -> Iterator[str]:
    runs = defaultdict(list)
    for run in Run.objects.all():
        runs[run.conversation_id, run.goal_id].append(run)
        if run.status in (Run.Status.WAITING, *Run.RETRYABLE):
            yield f"runs: {run.id} is {run.status}. {run.reason}"
    goals = list(Goal.objects.all())
    for conversation in Conversation.objects.exclude(external_id__startswith=UNREAD).prefetch_related(
        "messages"
    ):
        for goal in goals:
            own, name = runs[conversation.id, goal.id], conversation.external_id
            if not 1 <= len(own) <= 1 + (name in record.continued):
                yield f"runs: {name} has {len(own)} for {goal.name}"
            for message in conversation.messages.all():
                readings = sum(first <= message.id <= last for run in own for first, last in run.covered)
                if readings != 1:
                    yield f"runs: a message of {name} was read {readings} times for {goal.name}"
    for backfill in Backfill.objects.all():
        counts = backfill.status, backfill.processed, backfill.failed, backfill.runs.count()
        if counts != ("done", backfill.total, 0, backfill.total):
            yield f"runs: a backfill of {backfill.total} has the status, processed, failed and runs {counts}"


def _in_items(record: Record) -> Iterator[str]:
    items = Counter(
        SERVICE.findall(content)[0] for content in Item.objects.values_list("claim__content", flat=True)
    )
    for service, count in items.items():
        if count > 1:
            yield f"items: the rule about {service} has {count}"
    quoted = defaultdict(list)
    for quote, content in Evidence.objects.values_list("quote", "item__claim__content"):
        quoted[quote].append(SERVICE.findall(content)[0])
    read = (texts for name, texts in record.acknowledged.items() if not name.startswith(UNREAD))
    for rule in RULE.findall(" ".join(text for texts in read for text in texts)):
        if quoted[rule] != SERVICE.findall(rule):
            yield f"items: “{rule}” is quoted by items about {quoted[rule]}"


def _copy(row: Model, **changes: object) -> None:
    row.pk, row._state.adding = uuid.uuid4() if isinstance(row.pk, uuid.UUID) else None, True
    vars(row).update(changes)
    row.save()


def damages(record: Record) -> dict[str, Callable[[], object]]:
    """Each is named for the check that must find it."""
    runs = Run.objects.exclude(conversation__external_id__in=record.continued)
    item = Item.objects.earliest("created_at")
    return {
        "messages: one lost": lambda: Message.objects.latest("id").delete(),
        "messages: one doubled": lambda: _copy(Message.objects.latest("id")),
        "runs: one lost": lambda: runs.latest("created_at").delete(),
        "runs: one doubled": lambda: _copy(runs.latest("created_at"), covered=[]),
        "runs: one unfinished": lambda: Run.objects.filter(id=runs[0].id).update(status=Run.Status.WAITING),
        "runs: one counted twice": lambda: Backfill.objects.update(processed=F("processed") + 1),
        "items: one doubled": lambda: _copy(Item.objects.get(id=item.id), change=10**9),
        "items: a quote lost": lambda: item.evidence.latest("id").delete(),
        "items: a quote doubled": lambda: _copy(item.evidence.latest("id")),
    }


def unnoticed(record: Record) -> list[str]:
    """Does each damage in a transaction that is rolled back, and names those that no check finds."""
    missed, known = [], set(faults_in(record))
    for name, damage in damages(record).items():
        with transaction.atomic():
            damage()
            if not any(fault.startswith(name.split()[0]) for fault in set(faults_in(record)) - known):
                missed.append(name)
            transaction.set_rollback(True)
    return missed
