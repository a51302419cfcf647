"""Makes a form take effect once, however often the browser sends it. A view needs to do nothing for this.

A submission is known by its browser, address and body. The body holds a masked CSRF token, which differs each time
that a page is drawn, so only a double click, a reload or Back sends the same body again.
"""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.contrib.sessions.backends.db import SessionStore
from django.db import DatabaseError, IntegrityError, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect

from core import vault
from core.clock import trusted_now
from core.errors import Conflict
from core.models import Handout, Submission
from core.views.refusals import is_from_form, refusal

LIFE = timedelta(days=1)
# For a reply that signs in, and for a form that never finished.
SHORT_LIFE = timedelta(minutes=10)
LONGEST_WAIT = timedelta(seconds=20)
POLL_SECONDS = 0.05
ALREADY_SENT = "You had already sent this form, so nothing was done again."
UNFINISHED = (
    "You had already sent this form, and the server has not finished it or was stopped meanwhile."
    " See in another tab whether it took effect. If not, send it again from a fresh page."
)


class SubmitOnce:
    """Middleware. It comes after the CSRF check, so that only the browser that sent a form gets its reply again."""

    def __init__(self, respond: Callable[[HttpRequest], HttpResponse]) -> None:
        self.respond = respond

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.respond(request)
        if sending := getattr(request, "sending", None):
            # The view's work is committed, and must not be reported as failed.
            with suppress(DatabaseError):
                sending.finish(response)
        return response

    def process_view(self, request: HttpRequest, view: Any, *arguments: Any) -> HttpResponse | None:
        if getattr(view, "csrf_exempt", False) or not is_from_form(request):
            return None
        return Sending(request, request.get_full_path()).start()


class Sending:
    """One request's part in a submission."""

    def __init__(self, request: HttpRequest, address: str) -> None:
        self.request = request
        self.browser = request.META.get("CSRF_COOKIE", "")
        self.session_key = request.session.session_key
        self.started_at = timezone.now()
        # Never stored, and not to be guessed from what was typed, as the browser's CSRF secret is part of it.
        self.key = vault.digest(json.dumps([self.browser, address, _body_of(request)]))
        self.digest = vault.digest(self.key)

    def start(self) -> HttpResponse | None:
        """None if the view should run. A repeat waits for the first request, and takes over if that fails."""
        deadline = time.monotonic() + LONGEST_WAIT.total_seconds()
        while time.monotonic() < deadline:
            first = Submission.objects.filter(digest=self.digest).first()
            if first is None:
                if self._claim():
                    return None
            elif first.expires_at < self.started_at:
                Submission.objects.filter(digest=self.digest, expires_at=first.expires_at).delete()
            elif first.encrypted_reply:
                return self._repeat(json.loads(vault.unseal(first.encrypted_reply, [self.key])))
            elif first.started_at + LONGEST_WAIT < timezone.now():
                # Very slow, or its server was killed. Whether it took effect cannot be told.
                break
            else:
                time.sleep(POLL_SECONDS)
        return refusal(self.request, Conflict(UNFINISHED))

    def _claim(self) -> bool:
        """Of two requests that try at once, one succeeds."""
        try:
            with transaction.atomic():
                Submission.objects.create(
                    digest=self.digest,
                    browser_digest=vault.digest(self.browser),
                    started_at=self.started_at,
                    expires_at=self.started_at + SHORT_LIFE,
                )
        except IntegrityError:
            return False
        self.request.sending = self  # type: ignore[attr-defined]
        return True

    def finish(self, response: HttpResponse) -> None:
        submission = Submission.objects.filter(digest=self.digest)
        if not (reply := self._reply_in(response)):
            submission.delete()
            return
        encrypted = vault.seal(json.dumps(reply).encode(), self.key)
        now, life = timezone.now(), SHORT_LIFE if "session_key" in reply else LIFE
        submission.update(encrypted_reply=encrypted, finished_at=now, expires_at=now + life)
        # The person has moved on, so going back to an earlier form, as to pause again after resuming, is deliberate.
        Submission.objects.filter(
            browser_digest=vault.digest(self.browser), finished_at__lt=self.started_at
        ).delete()

    def _reply_in(self, response: HttpResponse) -> dict[str, Any] | None:
        """A form has succeeded if it redirects, unless all that it has to say is an error."""
        location = response.get("Location") or response.get("HX-Redirect")
        if not location:
            return None
        storage: Any = messages.get_messages(self.request)
        said = list(storage)
        storage.used = False
        if said and all(message.level == messages.ERROR for message in said):
            return None
        reply = {"location": location, "messages": [str(message) for message in said]}
        session = self.request.session
        if session.session_key not in (None, self.session_key):
            session.save()
            reply["session_key"] = session.session_key
        return reply

    def _repeat(self, reply: dict[str, Any]) -> HttpResponse:
        request = self.request
        if "session_key" in reply:
            # A second click makes the browser drop the first reply, and with it the cookie that signs in.
            request.session = SessionStore(reply["session_key"])
            request.session.modified = True
            rotate_token(request)
        else:
            first_time = f" The first time: {' '.join(reply['messages'])}" if reply["messages"] else ""
            messages.warning(request, ALREADY_SENT + first_time)
        is_htmx = "HX-Request" in request.headers
        return (HttpResponseClientRedirect if is_htmx else HttpResponseRedirect)(reply["location"])


def forget_old_submissions() -> None:
    for model in (Submission, Handout):
        model.objects.filter(expires_at__lt=trusted_now()).delete()


def _body_of(request: HttpRequest) -> list[Any]:
    body: list[Any] = sorted(request.POST.lists())
    for name, files in request.FILES.lists():
        for file in files:
            content = hashlib.sha256()
            for chunk in file.chunks():
                content.update(chunk)
            file.seek(0)
            body.append([name, file.name, content.hexdigest()])
    return body
