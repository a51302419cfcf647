"""Works out which of an item's quotes are repeats. It can be done again at any time, in any order of arrival."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef

from core.actions.projects import lock_project
from core.batches import Batch
from core.models import Project
from core.speakers import Speaker
from knowledge.models import Delivery, Evidence, Item, Retirement
from recurrence.judging import judge
from recurrence.models import FAILURES, OUTCOMES, Outcome, Repeat

ITEMS_A_SWEEP = 200


def recount_due_items() -> None:
    due = Item.objects.filter(recount_at__isnull=False).order_by("recount_at")
    recount_items(recount_items.ids_in(due)[:ITEMS_A_SWEEP])


@Batch
def recount_items(ids: Sequence[Any]) -> None:
    by_project = defaultdict(list)
    for project_id, item_id in Item.objects.filter(id__in=ids).values_list("project", "id"):
        by_project[project_id].append(item_id)
    for project in Project.objects.filter(id__in=by_project):
        with transaction.atomic():
            lock_project(project)
            items = Item.objects.filter(id__in=by_project[project.id])
            items.update(recount_at=None)
            Repeat.objects.filter(item__in=items.exclude(review=Item.Review.APPROVED)).delete()
            _recount_all(list(items.filter(review=Item.Review.APPROVED).select_related("claim")))


def _recount_all(items: Sequence[Item]) -> None:
    named = Delivery.objects.filter(
        project=OuterRef("conversation__project"), conversation_key=OuterRef("conversation__external_id")
    )
    said = Evidence.objects.filter(item__in=items, speaker=Speaker.HUMAN).annotate(is_named=Exists(named))
    sayings = defaultdict(list)
    with_places = said.select_related("conversation", "message", "repeat__claim").defer(
        "quote", "message__text"
    )
    for saying in with_places.order_by("said_at", "id"):
        sayings[saying.item_id].append(saying)
    for item in items:
        _recount(item, sayings[item.id])


def _recount(item: Item, sayings: Sequence[Evidence]) -> None:
    known = {one.id: one.repeat for one in sayings if hasattr(one, "repeat")}
    repeats = [_repeat_in(item, alike, known) for alike in _by_conversation(item, sayings)]
    # What was judged while its conversation was still here stands.
    repeats += [known[one.id] for one in sayings if one.id in known and not _is_traceable(one)]
    if gone := known.keys() - {one.evidence_id for one in repeats}:
        Repeat.objects.filter(evidence__in=gone).delete()
    dealt_with = _dealt_with(item) if repeats else {}
    for repeat in repeats:
        is_open = _is_open(item, repeat, dealt_with)
        if repeat.pk is None or repeat.is_open != is_open:
            repeat.is_open = is_open
            repeat.pk = known.get(repeat.evidence_id, repeat).pk
            repeat.save()


def _by_conversation(item: Item, sayings: Sequence[Evidence]) -> list[list[Evidence]]:
    """Without copies of one message, and without the conversation that first stated the lesson."""
    seen: set[tuple[str, Any]] = set()
    grouped = defaultdict(list)
    for saying in sayings:
        if saying.conversation and saying.message:
            # A fork keeps the message's time. The same transcript from someone else keeps its name.
            marks: set[tuple[str, Any]] = {(saying.message.key, saying.conversation.external_id)}
            if not saying.message.undated:
                marks.add((saying.message.key, saying.said_at))
            if seen.isdisjoint(marks):
                grouped[saying.conversation_id].append(saying)
            seen |= marks
    # For an item that someone wrote, even the first saying is a repeat once it is approved.
    if sayings and item.reviewed_at and sayings[0].said_at < item.reviewed_at:
        grouped.pop(sayings[0].conversation_id, None)
    return list(grouped.values())


def _repeat_in(item: Item, sayings: Sequence[Evidence], known: dict[int, Repeat]) -> Repeat:
    """The conversation's first, unless a later one came after the agent had the item."""
    judged = [_judged(item, saying, known.get(saying.id)) for saying in sayings]
    return next((one for one in judged if one.outcome == Outcome.SERVED), judged[0])


def _judged(item: Item, saying: Evidence, known: Repeat | None) -> Repeat:
    assert item.reviewed_at
    if known and (known.outcome == Outcome.BEFORE) == (saying.said_at < item.reviewed_at):
        # Only a late report about its conversation can change what is known.
        is_final = known.outcome in (Outcome.SERVED, Outcome.BEFORE) or not saying.is_named  # type: ignore[attr-defined]
        # Once the transcript has expired, judging again would go by less.
        if is_final or (saying.conversation and saying.conversation.expired_at):
            return known
    reason, claim_id = judge(item, saying)
    fields = {"said_at": saying.said_at, "outcome": OUTCOMES[reason], "reason": reason, "claim_id": claim_id}
    return Repeat(project_id=item.project_id, item=item, evidence_id=saying.id, **fields)


def _is_traceable(saying: Evidence) -> bool:
    return bool(saying.conversation_id and saying.message_id)


def _dealt_with(item: Item) -> dict[str, datetime]:
    """Until when, by outcome. Whoever archived it and brought it back has dealt with both."""
    restored = Retirement.objects.filter(claim__item=item).values_list("lifted_at", flat=True)
    times = [(outcome.value, at) for at in restored if at for outcome in FAILURES]
    return dict(sorted([*times, *item.dismissals.values_list("outcome", "dismissed_at")]))


def _is_open(item: Item, repeat: Repeat, dealt_with: dict[str, datetime]) -> bool:
    is_fresh = repeat.outcome not in dealt_with or repeat.said_at > dealt_with[repeat.outcome]
    # A wording that has been replaced can fail no more.
    is_current = not repeat.claim or repeat.claim.fingerprint == item.claim.fingerprint
    return repeat.outcome in FAILURES and item.is_served and is_fresh and is_current
