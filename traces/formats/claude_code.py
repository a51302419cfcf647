"""Claude Code's session files, its sub-agents' files, and its `stream-json` output."""

import re
from collections.abc import Iterator
from pathlib import Path

from core.speakers import Kind, Speaker
from traces.answers import answered, answers_in
from traces.assembly import fingerprint, in_pieces, reassigned, results_after_calls, stamped
from traces.decoding import decode_message, said
from traces.formats.claude_code_origins import SdkPrompts, is_generated
from traces.injected import INTERRUPTED
from traces.loose import Record, as_id, as_record, as_text, dig, first, unwrap
from traces.shapes import ParsedConversation, ParsedMessage

SOURCE = "claude-code"
REJECTED = "The user doesn't want to "
REFUSALS = (REJECTED, "Permission for this tool use was denied")
REASON = re.compile(r"(?:the user said|provided the following reason for the rejection):\s*(.*)", re.DOTALL)
# The CLI writes these where a person's reason would stand.
CANNED_REASON = "The user wants to clarify these questions"
CANNED_NOTE = "\n\nNote: The user's next message may contain"
ANSWERED = ("User has answered your questions:", "Your questions have been answered:", "The user answered:")
PLAN = "Implement the following plan:\n"
PLAN_FEEDBACK = "\nUser feedback on this plan: "
# These wait in the queue beside what the person typed, and are written again as a line of their own.
NOT_A_PROMPT = re.compile(
    r"\s*(<(\w+-notification|(teammate|cross-session)-message|system-reminder|command-name)\b|/[\w:-]+\s*$)"
)
# The types that are read, then a session file's bookkeeping, then that of `stream-json`.
KNOWN_TYPES = """
    user assistant system progress attachment queue-operation

    summary custom-title ai-title last-prompt task-summary tag agent-name agent-color agent-setting mode pr-link
    permission-mode memory-mode worktree-state cost-state tools-used file-history-snapshot file-history-delta
    attribution-snapshot content-replacement api-request api-request-shape api-request-blob api-request-route
    continued-in relocated fork-context-ref frame-link observer-ref bridge-session session-owner session-meta
    history-suppression dev-mods ended-by-model isolation-latch atis-latch artifact-comment-monitor
    artifact-autoreact-ledger speculation-accept saved_hook_context marble-origami-commit
    marble-origami-snapshot

    result stream_event tool_progress tool_use_summary rate_limit_event auth_status prompt_suggestion keep_alive
    control_request control_response control_cancel_request conversation_reset active_goal
""".split()  # noqa: SIM905


def recognises(record: Record) -> bool:
    kind = as_text(record.get("type"))
    if kind in ("user", "assistant") and "role" in as_record(record.get("message")):
        return bool(record.keys() & {"sessionId", "session_id", "uuid"})
    return kind in ("file-history-snapshot", "queue-operation") or bool(
        record.keys() & {"leafUuid", "parentUuid"}
    )


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    return map(results_after_calls, in_pieces(SOURCE, _Session().read(records)))


def unknown(record: Record) -> str:
    kind = as_text(record.get("type"))
    return "" if kind in KNOWN_TYPES else kind


def sub_agents_beside(path: Path) -> tuple[str, ...]:
    """How the keys start of the turns that a session's file only echoes, as their sub-agent has its own."""
    return tuple(f"{file.stem}/" for file in (path.parent / path.stem).glob("subagents/agent-*.jsonl"))


def sub_agent_of(session_id: str, key: str) -> str:
    """For a turn that a session only echoes, the id of the conversation in its sub-agent's own file."""
    name, slash, _ = key.partition("/")
    return f"{session_id}/{name}" if slash and name.startswith("agent-") else ""


def session_of(external_id: str) -> str:
    """Empty unless the id is that of a sub-agent's own file."""
    return external_id.rpartition("/agent-")[0]


class _Session:
    def __init__(self) -> None:
        self.id = ""
        self.sub_agent: str | None = None
        self.tools: dict[str, str] = {}
        self.seen: set[str] = set()
        self.interrupted = False
        self.last_prompt = ""
        # Typed while the agent was busy, and not yet given out. The agent has taken the first `taken`.
        self.queued: list[list[ParsedMessage]] = []
        self.taken = 0
        self.taken_at = ""
        self.sdk_prompts = SdkPrompts()

    def read(self, records: Iterator[Record]) -> Iterator[tuple[str, ParsedMessage]]:
        for record in records:
            messages = self._line(record)
            if messages or record.get("type") == "queue-operation":
                # A resumed session opens with lines of the earlier one, which belong there.
                self.id = as_id(first(record, "sessionId", "session_id")) or self.id or fingerprint(record)
            self.sdk_prompts.judge(record, messages)
            yield from self._unseen(messages)
        still_queued = self._release(len(self.queued))
        self.sdk_prompts.judge({}, still_queued)
        yield from self._unseen(still_queued)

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
                messages = self._turn(as_record(dig(record, "data", "message")), delegated=True)
                for message in messages:
                    message.key = f"agent-{as_id(dig(record, 'data', 'agentId'))}/{message.key}"
                return messages
            case "system" if record.get("subtype") == "local_command":
                return self._in_context(record, _typed(record, record.get("content")))
            case "queue-operation":
                self._queue(record)
            case "attachment" if dig(record, "attachment", "type") == "queued_command":
                messages = _typed(record, dig(record, "attachment", "prompt"))
                if is_generated(record["attachment"]) or record.get("isSidechain"):
                    reassigned(messages, Speaker.SYSTEM)
                return self._in_context(record, messages)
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
            if message.speaker is not Speaker.AGENT and message.text.startswith(PLAN):
                messages += _plan(message.text)
                continue
            if body.get("model") == "<synthetic>":
                message.speaker = Speaker.SYSTEM
            elif is_generated(record):
                reassigned([message], Speaker.SYSTEM)
            elif delegated:
                reassigned([message], Speaker.AGENT, Kind.DELEGATION)
            messages.append(message)
        return stamped(messages, _key(record), record.get("timestamp"))

    def _result(self, record: Record, result: ParsedMessage) -> list[ParsedMessage]:
        """A tool's result, unless it is the CLI passing on what the person decided."""
        text, tool = result.text, self.tools.pop(result.call_id, None)
        if result.kind is Kind.TOOL_ERROR and text.startswith((*REFUSALS, INTERRUPTED)):
            return refusal(text)
        details = as_record(first(record, "toolUseResult", "tool_use_result"))
        # A file that starts in the middle of a session may lack the call.
        is_answer = tool == "AskUserQuestion" or (
            not tool and ("answers" in details or text.startswith(ANSWERED))
        )
        if is_answer and result.kind is Kind.TOOL_RESULT:
            return _answers(details, text) or [result]
        return [result]

    def _in_context(self, record: Record, messages: list[ParsedMessage]) -> list[ParsedMessage]:
        """Places queued messages, and marks what follows an interruption as a correction."""
        if record.get("type") == "assistant":
            if not any(message.speaker is Speaker.AGENT for message in messages):
                return messages
            self.interrupted = False
            # A reply's line may follow the queue's, though the reply came first.
            came_first = "" < as_text(record.get("timestamp")) < self.taken_at
            return messages if came_first else self._release(self.taken) + messages
        kept = []
        for message in messages:
            if message.speaker is Speaker.SYSTEM and message.text.startswith((INTERRUPTED, *REFUSALS)):
                self.interrupted = True
            queued = self._queued_as(message.text.strip())
            if message.speaker is not Speaker.HUMAN:
                # The line knows its writer, which the queue does not record.
                kept += [copy for copy in queued if copy.speaker is not Speaker.HUMAN] or [message]
                continue
            # The same prompt sent again corrects nothing.
            if self.interrupted and message.text != self.last_prompt:
                message.kind = Kind.CORRECTION
            self.interrupted, self.last_prompt = False, message.text
            kept += queued or [message]
        return kept

    def _queued_as(self, text: str) -> list[ParsedMessage]:
        """Takes out the queued messages that this text repeats. Their keys were possibly sent already."""
        for place, entry in enumerate(self.queued):
            if entry and entry[0].text.strip() == text:
                if len(entry) == 1:
                    self.taken -= place < self.taken
                    del self.queued[place]
                return [entry.pop(0)]
        taken = "\n".join(message.text.strip() for entry in self.queued[: self.taken] for message in entry)
        return self._release(self.taken) if text == taken else []

    def _release(self, count: int) -> list[ParsedMessage]:
        released, self.queued, self.taken = self.queued[:count], self.queued[count:], 0
        return [message for entry in released for message in entry]

    def _queue(self, record: Record) -> None:
        operation = record.get("operation")
        if operation == "enqueue":
            self.queued.append(_typed(record, record.get("content")))
        elif operation == "popAll":
            # Taken back for editing, so never sent.
            del self.queued[self.taken :]
        else:
            self.taken = min(self.taken + 1, len(self.queued))
            self.taken_at = as_text(record.get("timestamp"))


def _typed(record: Record, content: object) -> list[ParsedMessage]:
    """The person's part of a queued message, or all of a message that a program queued."""
    messages = [
        message
        for message in decode_message({"role": "user", "content": content})
        if not NOT_A_PROMPT.match(message.text)
    ]
    if record.get("type") == "queue-operation" and isinstance(unwrap(as_text(content)), dict):
        # Some versions queue a background task's status as bare JSON.
        reassigned(messages, Speaker.SYSTEM)
    typed = [message for message in messages if message.speaker is Speaker.HUMAN]
    if typed or record.get("type") == "system":
        messages = typed
    return stamped(messages, _key(record), record.get("timestamp"))


def _answers(details: Record, text: str) -> list[ParsedMessage]:
    annotations = as_record(details.get("annotations"))
    chosen = [
        answer
        for question, answer in as_record(details.get("answers")).items()
        if not dig(annotations, question, "unanswered")
    ]
    notes = [dig(annotation, "notes") for annotation in annotations.values()]
    if details.get("answers") or details.get("response"):
        return answered([*chosen, *notes, details.get("response")])
    if '"="' not in text and text.startswith(ANSWERED):
        return answered([text.partition(":")[2].strip()])
    return answered(answers_in(text))


def refusal(text: str) -> list[ParsedMessage]:
    """The notice that a call was refused, and the person's reason if they gave one."""
    reason = REASON.search(text)
    words = reason[1].partition(CANNED_NOTE)[0].strip() if reason else ""
    if not reason or not words or words.startswith(CANNED_REASON):
        return [ParsedMessage(Speaker.SYSTEM, text)]
    notice = ParsedMessage(Speaker.SYSTEM, text[: reason.start(1)].strip())
    return [notice, *reassigned(said(Speaker.HUMAN, words), Speaker.HUMAN, Kind.CORRECTION)]


def _plan(text: str) -> list[ParsedMessage]:
    """The agent's own plan, which the person may have approved with a remark."""
    plan, _, remark = text.partition(PLAN_FEEDBACK)
    return [ParsedMessage(Speaker.SYSTEM, plan), *said(Speaker.HUMAN, remark)]


def _key(record: Record) -> str:
    return as_id(record.get("uuid")) or fingerprint(record)
