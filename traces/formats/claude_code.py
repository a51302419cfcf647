"""Claude Code's session files, its sub-agents' files, and its `stream-json` output."""

import re
from collections import deque
from collections.abc import Iterator

from core.speakers import Kind, Speaker
from traces.assembly import fingerprint, in_pieces, reassigned, stamped
from traces.decoding import decode_message, output_text
from traces.injected import INTERRUPTED
from traces.loose import Record, as_id, as_record, as_text, dig, first
from traces.shapes import ParsedConversation, ParsedMessage

REJECTED = "The user doesn't want to "
REFUSALS = (REJECTED, "Permission for this tool use was denied")
REASON = re.compile(r"(?:the user said|provided the following reason for the rejection):\s*(.*)", re.DOTALL)
# The CLI writes these where a person's reason would stand.
CANNED_REASON = "The user wants to clarify these questions"
CANNED_NOTE = "\n\nNote: The user's next message may contain"
ANSWERED = ("User has answered your questions:", "Your questions have been answered:")
ANSWER = re.compile(r'"="(.*?)"(?=, "|\. You can now| user notes:| selected |\.?$)', re.DOTALL)
PLAN = "Implement the following plan:"


def recognises(record: Record) -> bool:
    kind = as_text(record.get("type"))
    if kind in ("user", "assistant") and "role" in as_record(record.get("message")):
        return bool(record.keys() & {"sessionId", "session_id", "uuid"})
    return kind in ("file-history-snapshot", "queue-operation") or bool(
        record.keys() & {"leafUuid", "parentUuid"}
    )


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    return in_pieces("claude-code", _Session().read(records))


class _Session:
    def __init__(self) -> None:
        self.id = ""
        self.sub_agent: str | None = None
        self.tools: dict[str, str] = {}
        self.seen: set[str] = set()
        self.interrupted = False
        # Typed while the agent was busy: still waiting, and just handed over.
        self.queued: deque[list[ParsedMessage]] = deque()
        self.handed_over: list[str] = []

    def read(self, records: Iterator[Record]) -> Iterator[tuple[str, ParsedMessage]]:
        for record in records:
            messages = self._line(record)
            if messages or record.get("type") == "queue-operation":
                # A resumed session opens with lines of the earlier one, which belong there.
                self.id = as_id(first(record, "sessionId", "session_id")) or self.id or fingerprint(record)
            yield from self._unseen(messages)
        while self.queued:
            yield from self._unseen(self.queued.popleft())

    def _unseen(self, messages: list[ParsedMessage]) -> Iterator[tuple[str, ParsedMessage]]:
        for message in messages:
            if message.key not in self.seen:
                self.seen.add(message.key)
                yield self.id + (self.sub_agent or ""), message

    def _line(self, record: Record) -> list[ParsedMessage]:
        match record.get("type"):
            case "user" | "assistant":
                delegated = bool(record.get("isSidechain") or record.get("parent_tool_use_id"))
                if self.sub_agent is None:
                    # A sub-agent's own file has its parent's session id.
                    name = as_id(first(record, "agentId", "uuid"))
                    self.sub_agent = f"/agent-{name}" if record.get("isSidechain") else ""
                messages = self._turn(record, delegated)
                return messages if delegated else self._in_context(record, messages)
            case "progress" if dig(record, "data", "type") == "agent_progress":
                return self._turn(as_record(dig(record, "data", "message")), delegated=True)
            case "system" if record.get("subtype") == "local_command":
                return self._in_context(record, _typed(record, record.get("content")))
            case "queue-operation":
                return self._queue(record)
            case "attachment" if dig(record, "attachment", "type") == "queued_command":
                return self._in_context(record, _typed(record, dig(record, "attachment", "prompt")))
        return []

    def _turn(self, record: Record, delegated: bool) -> list[ParsedMessage]:
        body = as_record(record.get("message"))
        messages = []
        for message in decode_message({"role": record.get("type"), "content": body.get("content")}):
            if message.kind is Kind.TOOL_CALL:
                self.tools[message.call_id] = message.text.partition("\n")[0]
            if message.speaker is Speaker.TOOL:
                messages += self._result(record, message)
                continue
            if body.get("model") == "<synthetic>" or (
                message.speaker is Speaker.HUMAN and _is_made_up(record, message)
            ):
                message.speaker = Speaker.SYSTEM
            elif delegated:
                reassigned([message], Speaker.AGENT, Kind.DELEGATION)
            messages.append(message)
        return stamped(messages, _key(record), record.get("timestamp"))

    def _result(self, record: Record, result: ParsedMessage) -> list[ParsedMessage]:
        """A tool's result, unless it is the CLI passing on what the person decided."""
        text, tool = result.text, self.tools.pop(result.call_id, None)
        if result.kind is Kind.TOOL_ERROR and text.startswith((*REFUSALS, INTERRUPTED)):
            reason = REASON.search(text)
            words = reason[1].partition(CANNED_NOTE)[0].strip() if reason else ""
            if not reason or not words or words.startswith(CANNED_REASON):
                return [ParsedMessage(Speaker.SYSTEM, text)]
            notice = ParsedMessage(Speaker.SYSTEM, text[: reason.start(1)].strip())
            return [notice, ParsedMessage(Speaker.HUMAN, words, Kind.CORRECTION)]
        if tool in ("AskUserQuestion", None) and text.startswith(ANSWERED):
            answers = list(as_record(dig(record, "toolUseResult", "answers")).values()) or ANSWER.findall(
                text
            )
            notes = [
                dig(note, "notes") for note in as_record(dig(record, "toolUseResult", "annotations")).values()
            ]
            said = filter(str.strip, map(output_text, answers + notes))
            return [ParsedMessage(Speaker.HUMAN, words) for words in said] or [result]
        return [result]

    def _in_context(self, record: Record, messages: list[ParsedMessage]) -> list[ParsedMessage]:
        """Drops the repeat of a queued message, and marks what follows an interruption as a correction."""
        if record.get("type") == "assistant":
            if any(message.speaker is Speaker.AGENT for message in messages):
                self.interrupted = False
                self.handed_over.clear()
            return messages
        kept = []
        for message in messages:
            if message.speaker is Speaker.SYSTEM and message.text.startswith((INTERRUPTED, *REFUSALS)):
                self.interrupted = True
            if message.speaker is not Speaker.HUMAN:
                kept.append(message)
                continue
            for waiting in self.queued:
                if _words(waiting) == message.text.strip():
                    self.queued.remove(waiting)
                    kept += waiting
                    break
            else:
                if not self._was_handed_over(message.text.strip()):
                    if self.interrupted:
                        message.kind = Kind.CORRECTION
                    kept.append(message)
            self.interrupted = False
        return kept

    def _was_handed_over(self, text: str) -> bool:
        if text in self.handed_over:
            self.handed_over.remove(text)
            return True
        return text == "\n".join(self.handed_over)

    def _queue(self, record: Record) -> list[ParsedMessage]:
        operation = record.get("operation")
        if operation == "enqueue":
            self.queued.append(_typed(record, record.get("content")))
        elif operation == "popAll":
            # Taken back for editing, so never sent.
            self.queued.clear()
        elif self.queued:
            messages = self.queued.popleft()
            self.handed_over.append(_words(messages))
            return messages
        return []


def _typed(record: Record, content: object) -> list[ParsedMessage]:
    """The person's part of a queued message. Notifications and bare commands wait in the same queue."""
    messages = [
        message
        for message in decode_message({"role": "user", "content": content})
        if message.speaker is Speaker.HUMAN and not re.fullmatch(r"/[\w:-]+", message.text.strip())
    ]
    return stamped(messages, _key(record), record.get("timestamp"))


def _words(messages: list[ParsedMessage]) -> str:
    return "\n".join(message.text.strip() for message in messages)


def _key(record: Record) -> str:
    return as_id(record.get("uuid")) or fingerprint(record)


def _is_made_up(record: Record, message: ParsedMessage) -> bool:
    flags = ("isMeta", "isCompactSummary", "isSynthetic", "planContent")
    return any(map(record.get, flags)) or message.text.startswith(PLAN + "\n")
