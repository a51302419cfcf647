"""Rate limits on guessing. They count in the database, so they hold across processes and restarts."""

import ipaddress
import math
from contextlib import suppress

from django.conf import settings
from django.core.cache import caches
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.connection import ConnectionProxy
from django.utils.crypto import salted_hmac
from rest_framework.throttling import SimpleRateThrottle

from core.clock import trusted_now
from core.errors import Problem
from core.locks import take_turn
from core.models import Attempts

WINDOW_SECONDS = 15 * 60
MOST_FOR_AN_ACCOUNT = 10
# A whole office may share one.
MOST_FROM_AN_ADDRESS = 30
LOCK = "gleanwell attempts"
KNOWN_BROWSER = "gleanwell_browser"
KNOWN_SECONDS = 365 * 24 * 3600


class TooManyAttempts(Problem):
    status = 429
    code = "too_many_attempts"

    def __init__(self, seconds: float) -> None:
        self.retry_after = math.ceil(seconds)
        minutes = math.ceil(seconds / 60)
        super().__init__(f"Too many attempts. Try again in {minutes} minute{'s' * (minutes != 1)}.")


class _Limit(SimpleRateThrottle):
    cache = ConnectionProxy(caches, "attempts")  # type: ignore[assignment]
    duration = WINDOW_SECONDS

    def __init__(self, subject: str, most: int) -> None:
        # People type their password for their name.
        self.key = salted_hmac("gleanwell.attempts", subject, algorithm="sha256").hexdigest()
        self.rate, self.num_requests = "set here", most

    def get_cache_key(self, request: object, view: object) -> str:
        return str(self.key)

    def take(self) -> None:
        if not self.allow_request(None, None):  # type: ignore[arg-type]
            raise TooManyAttempts(self.wait() or WINDOW_SECONDS)

    def give_back(self) -> None:
        others = [at for at in self.cache.get(self.key, []) if at != self.now]
        self.cache.set(self.key, others, WINDOW_SECONDS)


class Attempt:
    """Counted before it is judged, so that guesses sent together cannot pass the limit. Raises TooManyAttempts."""

    def __init__(self, request: HttpRequest, door: str, account: str = "") -> None:
        if request.get_signed_cookie(KNOWN_BROWSER, "", salt=account, max_age=KNOWN_SECONDS):
            self.limits = [_Limit(f"{door} in a known browser for {account}", MOST_FOR_AN_ACCOUNT)]
        else:
            self.limits = [_Limit(f"{door} from {_network_of(request)}", MOST_FROM_AN_ADDRESS)]
            if account:
                self.limits.append(_Limit(f"{door} for {account.casefold()}", MOST_FOR_AN_ACCOUNT))
        with transaction.atomic():
            take_turn(LOCK)
            for limit in self.limits:
                limit.take()

    @transaction.atomic
    def succeeded(self) -> None:
        """Only failures count. Earlier ones stay, or signing in to one's own account would buy more guesses."""
        take_turn(LOCK)
        for limit in self.limits:
            limit.give_back()


def remember_browser(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """Browsers that have signed in to an account count apart, so that others' guesses cannot shut them out."""
    response.set_signed_cookie(
        KNOWN_BROWSER,
        "known",
        salt=request.user.get_username(),
        max_age=KNOWN_SECONDS,
        path=reverse("sign-in"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def forget_old_attempts() -> None:
    Attempts.objects.filter(expires__lt=trusted_now()).delete()


def _network_of(request: HttpRequest) -> str:
    """One IPv6 customer has a whole /64."""
    address = str(request.META.get("REMOTE_ADDR", ""))
    with suppress(ValueError):
        six = ipaddress.IPv6Address(address)
        return str(six.ipv4_mapped or ipaddress.IPv6Network((int(six), 64), strict=False))
    return address
