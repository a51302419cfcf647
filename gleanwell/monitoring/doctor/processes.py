"""The server's processes, and what stands between and in front of them."""

import time
import uuid

import httpx2
from django.conf import settings
from django.utils import timezone

from core import jobs
from core.errors import Unavailable
from core.models import Job
from core.monitoring import pulses
from core.monitoring.alive import DEAD_AFTER_SECONDS
from gleanwell.monitoring.broker import waiting_messages
from gleanwell.monitoring.doctor import Finding

ROUND_TRIP_SECONDS = 12
HTTP_SECONDS = 5


def broker() -> Finding:
    try:
        return Finding("ok", f"It answers. Messages waiting: {waiting_messages()}.")
    except Unavailable as problem:
        remedy = "Start Redis or Valkey, and check CELERY_BROKER_URL. Jobs wait meanwhile, and none is lost."
        return Finding("failed", problem.detail, remedy)


def alive(kind: str) -> Finding:
    if names := list(pulses.living().filter(kind=kind).values_list("name", flat=True)):
        return Finding("ok", f"Seen in the last {DEAD_AFTER_SECONDS} s: {', '.join(sorted(names))}.")
    return Finding(
        "failed",
        f"No {kind} process has been at work in the last {DEAD_AFTER_SECONDS} s.",
        f"Start `gleanwell serve`, or `gleanwell run {kind}`. If one is running, its log says what it waits for.",
    )


def round_trip() -> Finding:
    """A job that does nothing, which only the scheduler, the broker and a worker together can finish."""
    job = jobs.new_job("core.jobs.NOTHING", uuid.uuid4(), jobs.Priority.WAITED_FOR)
    jobs.enqueue([job])
    row, started = Job.objects.filter(handler=job.handler, subject=job.subject), time.monotonic()
    while time.monotonic() - started < ROUND_TRIP_SECONDS:
        if not row.exists():
            return Finding("ok", f"A worker finished a test job in {time.monotonic() - started:.1f} s.")
        time.sleep(0.1)
    row.delete()
    detail = f"No worker took a test job within {ROUND_TRIP_SECONDS} s."
    if busy := Job.objects.filter(lease__isnull=False, lease_until__gt=timezone.now()).count():
        remedy = "If this lasts, add workers or raise GLEANWELL_WORKER_THREADS."
        return Finding("warning", f"{detail} Jobs under way: {busy}.", remedy)
    remedy = "Check that the scheduler and a worker still run, with the same CELERY_BROKER_URL."
    return Finding("failed", detail, remedy)


def public_address() -> Finding:
    url = f"{settings.PUBLIC_URL}/sign-in"
    try:
        reply = httpx2.get(url, timeout=HTTP_SECONDS)
    except httpx2.HTTPError as error:
        # A container often cannot reach the proxy in front of it.
        remedy = (
            "If browsers cannot reach it either, check the proxy, its certificate and GLEANWELL_PUBLIC_URL."
        )
        return Finding("warning", f"Could not reach {url} from here: {error}", remedy)
    if reply.is_success:
        return Finding("ok", f"{url} answers.")
    remedy = "The proxy must reach the web process, and send it Host, X-Forwarded-Proto and X-Forwarded-For."
    # A proxy may have a sign-in of its own.
    is_broken = reply.status_code in (400, 502, 504) or reply.headers.get("Location") == url
    return Finding("failed" if is_broken else "warning", f"{url} answered {reply.status_code}.", remedy)


def provider() -> Finding:
    url = f"{settings.OIDC_ISSUER}/.well-known/openid-configuration"
    try:
        reply = httpx2.get(url, timeout=HTTP_SECONDS, follow_redirects=True)
        issuer = reply.raise_for_status().json()["issuer"]
    except (httpx2.HTTPError, ValueError, KeyError, TypeError) as error:
        detail = f"{url} gave no provider's description: {str(error).partition(chr(10))[0]}"
        return Finding("failed", detail, "Check that the provider is up, and GLEANWELL_OIDC_ISSUER.")
    return Finding("ok", f"{issuer} answers. Only signing on tests the client's id and secret.")
