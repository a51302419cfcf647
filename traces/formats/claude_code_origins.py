"""Whether a person or a program sent a prompt in a Claude Code session, by what its lines record."""

import re
from datetime import datetime, timedelta

from core.speakers import Kind, Speaker
from traces.assembly import reassigned
from traces.loose import Record, as_text, as_time, dig
from traces.shapes import ParsedMessage

_FLAGS = ("isMeta", "isCompactSummary", "isSynthetic", "planContent", "scheduledTaskId")
# `claude -p`, the SDKs, CI and scheduled runs. The IDE and desktop apps use the SDK too, under their own names.
_SCRIPTED_ENTRYPOINT = re.compile(r"sdk-\w+|mcp|bench|[\w-]+-github-action|\w+_trigger")
_ROLE_PROMPT = re.compile(r"\s*You are (an?|the) ")
# A reply that a person typed is short, and comes after they have had time to read.
_LONGEST_REPLY = 400
_SHORTEST_PAUSE = timedelta(seconds=5)


def is_generated(record: Record) -> bool:
    """By Claude Code itself, a schedule or another session."""
    return (
        any(map(record.get, _FLAGS))
        or dig(record, "origin", "kind") not in (None, "human")
        or record.get("turnOrigin") not in (None, "human", "sdk", "unknown")
        or record.get("promptSource") == "system"
        or record.get("commandMode") == "task-notification"
    )


class SdkPrompts:
    """Gives a script's prompts to `system`.

    A script and a chat app built on the SDK write the same fields, unless the app marks its prompts as a
    person's. So unmarked prompts count as a script's until the session shows that a person is there.
    """

    def __init__(self) -> None:
        self._is_scripted = self._has_person = self._is_answered = False
        self._answered_at: datetime | None = None
        self._doubted: list[ParsedMessage] = []

    def judge(self, record: Record, messages: list[ParsedMessage]) -> None:
        """Takes each line in order, with its messages. May give earlier messages back to the person."""
        if "entrypoint" in record or "promptSource" in record:
            self._is_scripted = _is_scripted(record)
        prompts = [message for message in messages if message.speaker is Speaker.HUMAN]
        if prompts and self._is_scripted and not _is_marked_human(record):
            if not self._has_person and self._shows_person(record, messages, prompts):
                self._has_person = True
                for prompt in self._doubted:
                    prompt.speaker, prompt.revised = Speaker.HUMAN, True
            if not self._has_person:
                # A person may join a session that a program opened.
                self._doubted += [prompt for prompt in prompts if not _ROLE_PROMPT.match(prompt.text)]
                reassigned(prompts, Speaker.SYSTEM)
        if record.get("type") == "assistant":
            self._is_answered, self._answered_at = True, as_time(record.get("timestamp"))

    def _shows_person(
        self, record: Record, messages: list[ParsedMessage], prompts: list[ParsedMessage]
    ) -> bool:
        is_answer = bool(dig(record, "toolUseResult", "answers"))
        if is_answer or any(prompt.kind is Kind.CORRECTION for prompt in prompts):
            return True
        opening = messages[0]
        if opening.speaker is Speaker.SYSTEM and not opening.text.startswith("<system-reminder>"):
            # An app sets its context apart from the first words that the person typed.
            return not self._is_answered and not _ROLE_PROMPT.match(prompts[0].text)
        sent_at = prompts[-1].written_at
        paused = sent_at and self._answered_at and sent_at - self._answered_at >= _SHORTEST_PAUSE
        return bool(paused) and sum(len(prompt.text) for prompt in prompts) <= _LONGEST_REPLY


def _is_scripted(record: Record) -> bool:
    entrypoint = as_text(record.get("entrypoint"))
    return bool(_SCRIPTED_ENTRYPOINT.fullmatch(entrypoint)) or (
        entrypoint in ("", "cli") and record.get("promptSource") == "sdk"
    )


def _is_marked_human(record: Record) -> bool:
    origin = record.get("origin") or dig(record, "attachment", "origin")
    return "human" in (dig(origin, "kind"), record.get("turnOrigin")) or record.get("promptSource") == "typed"
