"""Subscribing to this server's commons or following another's. Either way, entries join the project's queue."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from core import erasures, jobs, outages
from core.access import Actor, get_or_refuse, require_administrator
from core.actions.projects import audit, lock_project
from core.errors import Conflict, Invalid, Problem
from core.roles import Ability
from core.versions import require_version
from review.actions.adopting import propose_waiting, take_entry
from review.actions.policies import MOST_NAMES
from review.commons.feed import FeedPage, fetch_page, read_page, write_page
from review.models import Commons, Subscription
from review.queries import require_person

logger = logging.getLogger(__name__)

READ_EVERY = timedelta(minutes=5)
# One turn reads this many pages, so that an endless feed cannot keep a worker.
PAGES_A_TURN = 10


def subscriptions_for(actor: Actor) -> QuerySet[Subscription]:
    actor.require(Ability.READ)
    return actor.project.subscriptions.order_by("created_at", "id")


def subscribe(
    actor: Actor, url: str = "", topics: Sequence[str] = (), key: str = ""
) -> tuple[Subscription, bool]:
    """With no `url`, to this server's commons. `key` is the commons' address, if it is known beforehand.

    `topics` are added to those that the project has from that commons. An empty list stands for every topic.
    """
    require_person(actor, Ability.ADMINISTER)
    if url:
        require_administrator(actor.user)
        _check_url(url)
    known = subscriptions_for(actor).filter(url=url).first()
    try:
        key = _read(url, key or (known.key if known else ""), 0).key
    except Problem as problem:
        raise Invalid(problem.detail, code=problem.code) from None
    with transaction.atomic():
        lock_project(actor.project)
        subscription, created = Subscription.objects.get_or_create(project=actor.project, url=url)
        subscription.key, subscription.problem = key, ""
        takes_all = not topics or not (created or subscription.topics)
        _set_topics(subscription, [] if takes_all else [*subscription.topics, *topics])
        audit(actor, "subscribed", _name_of(subscription))
    return subscription, created


@transaction.atomic
def change_topics(
    actor: Actor, subscription_id: Any, topics: Sequence[str], version: str | None = None
) -> Subscription:
    """An empty list stands for every topic. Items that came by a removed topic stay, and follow their entries."""
    subscription = _lock_subscription(actor, subscription_id)
    if list(topics) != subscription.topics:
        require_version(version, subscription.state, "This subscription")
        _set_topics(subscription, topics)
        audit(actor, "changed topics", _name_of(subscription))
    return subscription


@transaction.atomic
def remove_topic(actor: Actor, subscription_id: Any, topic: str) -> None:
    subscription = _lock_subscription(actor, subscription_id)
    if subscription.topics == [topic]:
        raise Conflict("That is the only topic left. Unsubscribe to take nothing more from this commons.")
    if not subscription.topics:
        raise Conflict(
            "This subscription now takes every topic. To narrow it, unsubscribe and subscribe again."
        )
    change_topics(actor, subscription.id, [name for name in subscription.topics if name != topic])


@transaction.atomic
def unsubscribe(actor: Actor, subscription_id: Any, version: str | None = None) -> None:
    """Its items stay, and corrections and withdrawals no longer reach them."""
    subscription = _lock_subscription(actor, subscription_id)
    require_version(version, subscription.state, "This subscription")
    subscription.delete()
    audit(actor, "unsubscribed", _name_of(subscription))


def _lock_subscription(actor: Actor, subscription_id: Any) -> Subscription:
    require_person(actor, Ability.ADMINISTER)
    lock_project(actor.project)
    return get_or_refuse(subscriptions_for(actor), id=subscription_id)


def _set_topics(subscription: Subscription, topics: Sequence[str]) -> None:
    subscription.topics = list({topic.casefold(): topic for topic in topics}.values())
    if len(subscription.topics) > MOST_NAMES:
        raise Invalid(f"A subscription can have {MOST_NAMES} topics. Remove some first.")
    # From the start again, as a new topic may let in entries that were passed over.
    subscription.cursor, subscription.due_at = 0, timezone.now()
    subscription.save()


def _name_of(subscription: Subscription) -> str:
    return subscription.url[:200] or "this server's commons"


def read_soon(actor: Actor, subscription_id: Any) -> Subscription:
    actor.require(Ability.REVIEW)
    subscription = get_or_refuse(subscriptions_for(actor), id=subscription_id)
    subscription.due_at = timezone.now()
    subscription.save(update_fields=["due_at"])
    return subscription


def schedule_subscriptions() -> None:
    now = timezone.now()
    is_behind = Q(url="", problem="", cursor__lt=Commons.objects.values("changes")[:1])
    if due := list(Subscription.objects.filter(Q(due_at__lte=now) | is_behind).values_list("id", flat=True)):
        jobs.enqueue(jobs.new_job(f"{__name__}.HANDLER", one, jobs.Priority.LIVE) for one in due)


def catch_up(subscription_id: str) -> None:
    """A page that fails its checks stores nothing, and is asked for again. An entry that fails waits alone."""
    row = Subscription.objects.filter(id=subscription_id)
    row.update(due_at=timezone.now() + READ_EVERY)
    for _ in range(PAGES_A_TURN):
        if not (subscription := row.select_related("project").first()):
            return None
        try:
            page = _read(subscription.url, subscription.key, subscription.cursor)
        except Problem as problem:
            return give_up(subscription_id, problem.detail)
        with transaction.atomic():
            lock_project(subscription.project)
            unchanged = row.filter(cursor=subscription.cursor, topics=subscription.topics)
            is_next = unchanged.update(cursor=page.until, key=page.key, problem="", read_at=timezone.now())
            if is_next and (error := _take_all(subscription, page)):
                subject = f"{subscription_id} {subscription.cursor}"
                job = jobs.new_job(f"{__name__}.REREAD", subject, jobs.Priority.BULK, lane=subscription_id)
                jobs.set_aside(job, error)
            propose_waiting(subscription)
        if not page.more:
            break
    return None


def give_up(subscription_id: str, reason: str) -> None:
    Subscription.objects.filter(id=subscription_id).update(problem=reason, due_at=timezone.now() + READ_EVERY)


HANDLER = jobs.Handler(catch_up, give_up)


def reread_page(subject: str) -> None:
    """For an entry that failed. It is still on that page, unless it has changed and so comes again by itself."""
    subscription_id, after = subject.split()
    if not (
        subscription := Subscription.objects.filter(id=subscription_id).select_related("project").first()
    ):
        return
    page = _read(subscription.url, subscription.key, int(after))
    with transaction.atomic():
        lock_project(subscription.project)
        error = _take_all(subscription, page)
    if error:
        raise error


REREAD = jobs.Handler(reread_page)


def _check_url(url: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if is_web and not (parts.username or parts.password or parts.query):
            return
    raise Invalid("A feed's address is like https://HOST/commons/feed, with no password or query.")


def _read(url: str, key: str, after: int) -> FeedPage:
    return read_page(fetch_page(url, after) if url else write_page(after), key, after)


def _take_all(subscription: Subscription, page: FeedPage) -> Exception | None:
    """Gives the error of an entry that could not be taken, if there was any."""
    failure = None
    for entry in page.entries:
        try:
            page.check(entry)
            with transaction.atomic(), erasures.following():
                erasures.follow_latest(subscription.project)
                take_entry(subscription, entry)
        except Exception as error:
            if outages.caused(error):
                raise
            logger.warning("Entry %s of a commons waits.", entry["id"], exc_info=True)
            failure = error
    return failure
