from django.db import transaction
from django.utils import timezone

from core import jobs
from core.llm.completions import Reply
from core.redaction import redact
from core.spending import CappedLedger
from extraction.interruptions import is_overtaken, start_again_if_orders_changed
from extraction.models import Run


class RunLedger:
    """A run's account with its model: what it has paid for, and whether it may pay for more."""

    def __init__(self, run: Run, *, external: bool) -> None:
        self.run = run
        self.capped = CappedLedger(run.goal.project, external)
        paid = list(run.replies.all()) if run.tokens else []
        self.replies = {reply.key: reply.text for reply in paid}
        self.as_of = paid[0].as_of if paid else timezone.now()

    def recall(self, key: str) -> str | None:
        return self.replies.get(key)

    def authorize(self, tokens: int) -> None:
        if self.run.tokens:  # Before its first call it has only just been loaded.
            start_again_if_orders_changed(self.run)
        self.capped.authorize(tokens)

    def release(self) -> None:
        self.capped.release()

    def record(self, key: str, reply: Reply, *, usable: bool) -> None:
        tokens = reply.prompt_tokens + reply.completion_tokens
        with transaction.atomic():
            overtaken = is_overtaken(self.run)
            self.capped.record(key, reply, usable=usable)
            self.run.tokens += tokens
            Run.objects.filter(id=self.run.id).update(tokens=self.run.tokens)
            if usable and not overtaken:
                self.replies[key] = reply.text
                # A long run that gets on between rate limits is not given up.
                self.run.attempts = 0
                self.run.replies.filter(key=key).delete()
                self.run.replies.create(key=key, text=redact(reply.text), as_of=self.as_of)
        if overtaken:
            raise jobs.Later(0)
