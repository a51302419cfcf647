"""Tells a chat channel that items wait, in the form of Slack's incoming webhooks.

It holds counts, goals' names and a link. Nothing from a conversation, or from an item, leaves this way.
"""

import html
import re
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

import httpx2
from django.db import transaction
from django.db.models import Count, Exists, Min, OuterRef, QuerySet
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone
from django.utils.timesince import timesince

from core import jobs, vault
from core.access import Actor, require_administrator
from core.actions.projects import audit, lock_project
from core.errors import Invalid, NotFound, Unavailable
from core.versions import require_version
from review.models import Promotion
from workbench.models import Digest

TIMEOUT_SECONDS = 10
RETRY_AFTER = timedelta(minutes=15)
MOST_GOALS = 10


def digest_for(actor: Actor) -> Digest | None:
    require_administrator(actor.user)
    return Digest.objects.filter(project=actor.project).first()


@transaction.atomic
def save_digest(actor: Actor, url: str, hours: int, site: str, version: str | None = None) -> None:
    """With no `url`, the stored one stays."""
    lock_project(actor.project)
    digest = digest_for(actor) or Digest(project=actor.project)
    if url or hours != digest.hours:
        require_version(version, digest.state, "The digest")
    if url or not digest.host:
        digest.host, digest.sealed_url = _host_of(url), vault.seal(url.encode())
        digest.sent_at, digest.problem = None, ""
    digest.hours, digest.site = hours, site
    digest.due_at = digest.sent_at + timedelta(hours=hours) if digest.sent_at else timezone.now()
    digest.save()
    audit(actor, "set the digest", digest.host[:200])


@transaction.atomic
def remove_digest(actor: Actor, version: str | None = None) -> None:
    lock_project(actor.project)
    if digest := digest_for(actor):
        require_version(version, digest.state, "The digest")
        digest.delete()
        audit(actor, "removed the digest", digest.host[:200])


def send_now(actor: Actor) -> None:
    if not (digest := digest_for(actor)):
        raise NotFound("Save a webhook first.")
    _send(digest)


def schedule_digests() -> None:
    due = _due().values_list("project", flat=True)
    jobs.enqueue(jobs.new_job(f"{__name__}.HANDLER", f"{one} digest", jobs.Priority.LIVE) for one in due)


def send_if_due(subject: str) -> None:
    if digest := _due().filter(project=UUID(subject.split()[0])).first():
        with suppress(Unavailable):
            _send(digest)


def give_up(subject: str, reason: str) -> None:
    Digest.objects.filter(project=UUID(subject.split()[0])).update(
        problem=reason, due_at=timezone.now() + RETRY_AFTER
    )


HANDLER = jobs.Handler(send_if_due, give_up)


def _due() -> QuerySet[Digest]:
    waiting = Promotion.objects.filter(project=OuterRef("project"), status=Promotion.Status.PENDING)
    return Digest.objects.filter(Exists(waiting), due_at__lte=timezone.now())


def _send(digest: Digest) -> None:
    try:
        _post(vault.unseal(digest.sealed_url).decode(), digest.host, _message(digest))
    except Unavailable as problem:
        give_up(str(digest.project_id), problem.detail)
        raise
    now = timezone.now()
    Digest.objects.filter(pk=digest.pk).update(
        sent_at=now, due_at=now + timedelta(hours=digest.hours), problem=""
    )


def _post(url: str, host: str, message: dict[str, Any]) -> None:
    """Only the address that the administrator gave is called: no redirect is followed, and no reply read."""
    options: dict[str, Any] = {"timeout": TIMEOUT_SECONDS, "trust_env": url.startswith("https:")}
    try:
        with httpx2.stream("POST", url, json=message, **options) as response:
            if not response.is_success:
                raise Unavailable(f"{host} answered {response.status_code}. Check the webhook's address.")
    except httpx2.HTTPError as error:
        raise Unavailable(f"Could not reach {host} ({type(error).__name__}).") from None


def _message(digest: Digest) -> dict[str, Any]:
    project = digest.project
    pending = project.promotions.filter(status=Promotion.Status.PENDING)
    count, oldest = pending.aggregate(count=Count("id"), oldest=Min("created_at")).values()
    text = f"Nothing waits for review in {project.slug}."
    if count:
        text = f"{count:,} item{pluralize(count, ' waits,s wait')} for review in {project.slug}."
    if count and timezone.now() - oldest > timedelta(hours=1):
        text += f" The oldest has waited {timesince(oldest, depth=1)}."
    text += f" {digest.site}{reverse('queue', args=[project.slug])}"
    blocks: list[dict[str, Any]] = [{"type": "section", "text": {"type": "mrkdwn", "text": text}}]
    by_goal = pending.exclude(item__goal_version=None).values_list("item__goal_version__goal__name")
    if goals := by_goal.annotate(count=Count("id")).order_by("-count")[:MOST_GOALS]:
        # What people typed goes only in a plain block, where it can neither link nor mention anyone.
        lines = "\n".join(f"{number:,} from {html.escape(name, quote=False)[:250]}" for name, number in goals)
        blocks.append({"type": "section", "text": {"type": "plain_text", "text": lines, "emoji": False}})
    return {"text": text, "blocks": blocks, "unfurl_links": False}


def _host_of(url: str) -> str:
    with suppress(httpx2.InvalidURL, UnicodeError):
        address = httpx2.URL(url)
        labels = address.host.rstrip(".").split(".")
        is_named = len(address.host) < 254 and all(re.fullmatch(r"[\w:-]{1,63}", label) for label in labels)
        if address.scheme in ("http", "https") and is_named and (address.port or 0) < 2**16:
            return address.host
    raise Invalid("A webhook's address looks like https://hooks.slack.com/services/…")
