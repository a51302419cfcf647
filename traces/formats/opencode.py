"""The output of `opencode export`."""

from collections.abc import Iterator

from core.speakers import Kind, Speaker
from traces import derived
from traces.answers import answered, answers_in
from traces.assembly import reassigned, stamped
from traces.command_results import command_result
from traces.decoding import said, tool_call
from traces.loose import Record, as_id, as_record, as_records, as_text, dig
from traces.shapes import ParsedConversation, ParsedMessage

FEEDBACK = "The user rejected permission to use this specific tool call with the following feedback:"
KNOWN_PARTS = """
    text tool reasoning file agent subtask step-start step-finish snapshot patch retry compaction
""".split()  # noqa: SIM905


def recognises(record: Record) -> bool:
    return any(_is_turn(turn) for turn in [record, *as_records(record.get("messages"))])


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    # opencode's server lists a session's turns with nothing around them.
    bare: list[Record] = []
    for record in records:
        if _is_turn(record):
            bare.append(record)
        else:
            yield _conversation(as_record(record.get("info")), as_records(record.get("messages")))
    if bare:
        yield _conversation({"id": dig(bare[0], "info", "sessionID")}, bare)


def unknown(record: Record) -> str:
    turns = [record, *as_records(record.get("messages"))]
    kinds = (as_text(part.get("type")) for turn in turns for part in as_records(turn.get("parts")))
    return next((kind for kind in kinds if kind not in KNOWN_PARTS), "")


def _conversation(session: Record, turns: list[Record]) -> ParsedConversation:
    messages: list[ParsedMessage] = []
    interrupted = False
    for turn in turns:
        info = as_record(turn.get("info"))
        for part in as_records(turn.get("parts")):
            decoded = stamped(_part(info, part), as_id(part.get("id")), dig(info, "time", "created"))
            if session.get("parentID") and info.get("role") == "user":
                reassigned(decoded, Speaker.AGENT, Kind.DELEGATION)
            elif interrupted:
                reassigned(decoded, Speaker.HUMAN, Kind.CORRECTION)
            messages += decoded
        interrupted = dig(info, "error", "name") == "MessageAbortedError"
    external_id = as_id(session.get("id")) or derived.name(messages)
    return ParsedConversation(external_id, "opencode", messages, as_text(session.get("title")))


def _part(info: Record, part: Record) -> list[ParsedMessage]:
    if part.get("type") == "text":
        # On a reply, `summary` marks a compaction. On a prompt it holds a title.
        if part.get("synthetic") or part.get("ignored") or info.get("summary") is True:
            return said(Speaker.SYSTEM, as_text(part.get("text")))
        return said(Speaker.HUMAN if info.get("role") == "user" else Speaker.AGENT, as_text(part.get("text")))
    state, call_id = as_record(part.get("state")), part.get("callID")
    # A pending call's arguments are still arriving.
    if part.get("type") != "tool" or state.get("status") == "pending":
        return []
    call = tool_call(part.get("tool"), state.get("input"), call_id)
    error = as_text(state.get("error"))
    if error.removeprefix("Error: ").startswith(FEEDBACK):
        words = said(Speaker.HUMAN, error.partition(FEEDBACK)[2].strip())
        return [call, *reassigned(words, Speaker.HUMAN, Kind.CORRECTION)]
    if part.get("tool") == "question":
        answers = dig(state, "metadata", "answers")
        if typed := answered(
            answers if isinstance(answers, list) else answers_in(as_text(state.get("output")))
        ):
            return [call, *typed]
    exit_code = dig(state, "metadata", "exit")
    return [call, *command_result(error or state.get("output"), call_id, exit_code, failed=bool(error))]


def _is_turn(record: Record) -> bool:
    return "parts" in record and bool(dig(record, "info", "role"))
