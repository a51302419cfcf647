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
from core.errors import Invalid, Problem
from core.identities import project_itself
from core.redaction import erased
from core.roles import Ability
from knowledge.actions.claims import sign_claim
from knowledge.actions.items import create_item
from knowledge.models import Item, Publication, Tier
from knowledge.statements import wording_in
from knowledge.wording import clean_wording
from review.actions.nominating import open_promotion
from review.actions.withdrawing import archive
from review.commons.feed import FeedPage, fetch_page, read_page, write_page
from review.models import Adoption, Commons, Subscription
from review.queries import policy_of, require_person
from review.queue.topics import is_about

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
    """With no `url`, to this server's commons. `key` is the commons' address, if it is known beforehand."""
    require_person(actor, Ability.ADMINISTER)
    if url:
        require_administrator(actor.user)
        _check_url(url)
    known = subscriptions_for(actor).filter(url=url).first()
    try:
        key = _read(url, key or (known.key if known else ""), 0).key
    except Problem as problem:
        raise Invalid(problem.detail, code=problem.code) from None
    # From the start again, as other topics may let in earlier entries.
    start = {"topics": list(topics), "key": key, "cursor": 0, "due_at": timezone.now(), "problem": ""}
    subscription, created = Subscription.objects.update_or_create(
        project=actor.project, url=url, defaults=start
    )
    audit(actor, "subscribed", url[:200] or "this server's commons")
    return subscription, created


def unsubscribe(actor: Actor, subscription_id: Any) -> None:
    """Its items stay, and withdrawals no longer reach them."""
    require_person(actor, Ability.ADMINISTER)
    subscription = get_or_refuse(subscriptions_for(actor), id=subscription_id)
    subscription.delete()
    audit(actor, "unsubscribed", subscription.url[:200] or "this server's commons")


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
                _take(subscription, entry)
        except Exception as error:
            if outages.caused(error):
                raise
            logger.warning("Entry %s of a commons waits.", entry["id"], exc_info=True)
            failure = error
    return failure


def _take(subscription: Subscription, entry: dict[str, Any]) -> None:
    project = subscription.project
    counts = {name: entry[name] for name in ("corroborations", "contradictions")}
    adopted = Adoption.objects.filter(item__project=project, url=subscription.url, entry=entry["id"])
    if adoption := adopted.select_related("item__claim").first():
        if not entry["retirement"]:
            adopted.update(**counts)
            return
        if not adoption.withdrawn_at:
            archive(
                adoption.item, project_itself(project.id), "Withdrawn from the commons that it came from."
            )
        adopted.update(withdrawn_at=adoption.withdrawn_at or timezone.now(), purge_due=entry["purged"])
    elif (
        not entry["retirement"]
        and not Publication.objects.filter(id=entry["id"], item__project=project).exists()
    ):
        body = entry["claim"]["body"]
        theirs = wording_in(body)
        try:
            wording = clean_wording(theirs.title, theirs.content, theirs.tags)
        except Invalid:
            return  # Beyond an item's limits, so no Gleanwell wrote it.
        if subscription.topics and not is_about(wording, subscription.topics):
            return
        item = Item(project=project, type="procedural" if body["kind"] == "procedural" else "semantic")
        create_item(sign_claim(item, wording, project_itself(project.id)))
        # The commons' signature cannot be kept without the text that this project has erased.
        signed = entry["claim"] if erased.black_out(theirs.text) == theirs.text else {}
        Adoption.objects.create(item=item, url=subscription.url, entry=entry["id"], claim=signed, **counts)
        open_promotion(item, None, policy_of(project.id, Tier.TEAM))
