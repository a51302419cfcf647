"""Paying for a job's model calls, and waiting for a busy model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from django.db.models import F, QuerySet

from core import endpoints, jobs
from core.llm.chat import Chat
from core.llm.completions import Reply
from core.llm.failures import Busy
from core.models import Project
from core.spending import CappedLedger

MOST_ATTEMPTS = 6
# Busy this often in a row, one request is given up, in case it alone is the trouble.
ATTEMPTS_A_REQUEST = MOST_ATTEMPTS - 2


@dataclass
class Account:
    """A ledger that stops at the daily cap, and adds what it spends to the `tokens` of `row`."""

    project: Project
    row: QuerySet
    model: str
    # In and out, for the latest call.
    last: int = 0

    @contextmanager
    def chat(self) -> Iterator[Chat]:
        with endpoints.calling(self.model) as model:
            yield Chat(model, self)

    @cached_property
    def _capped(self) -> CappedLedger:
        return CappedLedger(self.project, external=not endpoints.is_embedded(self.model))

    def recall(self, key: str) -> None:
        """Each answer is saved as soon as it is given, which leaves nothing to recall."""

    def authorize(self, tokens: int) -> None:
        self._capped.authorize(tokens)

    def release(self) -> None:
        self._capped.release()

    def record(self, key: str, reply: Reply, *, usable: bool) -> None:
        self.last = reply.prompt_tokens + reply.completion_tokens
        self._capped.record(key, reply, usable=usable)
        self.row.update(tokens=F("tokens") + self.last)


def pause_after(failure: Busy, attempts: int) -> jobs.Later:
    return jobs.Later(min(failure.retry_after or 2**attempts, endpoints.LONGEST_RETRY_AFTER))


def lane_for(model: str, otherwise: str) -> str:
    return endpoints.EMBEDDED if endpoints.is_embedded(model) else otherwise
