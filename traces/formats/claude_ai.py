"""Claude.ai's export, `conversations.json`."""

from collections.abc import Iterator

from core.speakers import Speaker
from traces import derived
from traces.assembly import branch_to, stamped
from traces.decoding import decode_message, said
from traces.loose import Record, as_id, as_records, as_text
from traces.shapes import ParsedConversation, ParsedMessage

SENDERS = ("human", "assistant")
READ = ("text", "voice_note", "tool_use", "tool_result")
IGNORED = ("thinking", "token_budget", "flag", "image")


def recognises(record: Record) -> bool:
    return any("sender" in turn for turn in as_records(record.get("chat_messages")))


def unknown(record: Record) -> str:
    if "chat_messages" not in record:
        return "not a conversation"
    for turn in as_records(record["chat_messages"]):
        if turn.get("sender") not in SENDERS:
            return f"sender {as_text(turn.get('sender'))}"
        for block in as_records(turn.get("content")):
            if block.get("type") not in READ + IGNORED:
                return as_text(block.get("type")) or "no type"
    return ""


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    for record in records:
        messages: list[ParsedMessage] = []
        for turn in _shown_turns(record):
            time = turn.get("created_at") or record.get("created_at")
            messages += stamped(_decode(turn), as_id(turn.get("uuid")), time)
        external_id = as_id(record.get("uuid")) or derived.name(messages)
        yield ParsedConversation(external_id, "claude-ai", messages, as_text(record.get("name")))


def _shown_turns(record: Record) -> list[Record]:
    """An edit or a retry starts a branch. Older exports do not say which message follows which."""
    turns = as_records(record.get("chat_messages"))
    if not turns or not all(turn.get("uuid") and turn.get("parent_message_uuid") for turn in turns[1:]):
        return turns
    by_id = {as_id(turn.get("uuid")): turn for turn in turns}
    parents = {turn_id: as_id(turn.get("parent_message_uuid")) for turn_id, turn in by_id.items()}
    last = as_id(record.get("current_leaf_message_uuid"))
    if last not in by_id:
        last = max(reversed(by_id), key=lambda turn_id: as_text(by_id[turn_id].get("created_at")))
    return [by_id[turn_id] for turn_id in branch_to(last, parents)]


def _decode(turn: Record) -> list[ParsedMessage]:
    role = turn["sender"] if turn.get("sender") in SENDERS else "system"
    # `text` repeats the blocks, with the reasoning and a placeholder for each tool.
    blocks = as_records(turn.get("content"))
    if all(block.get("type") == "text" and not block.get("text") for block in blocks):
        blocks = [{"type": "text", "text": turn.get("text")}]
    content = [
        {**block, "type": "text"} if block["type"] == "voice_note" else block
        for block in blocks
        if block.get("type") in READ
    ]
    messages = decode_message({"role": role, "content": content})
    for attachment in as_records(turn.get("attachments")):
        if text := as_text(attachment.get("extracted_content")):
            messages += said(Speaker.SYSTEM, f"{as_text(attachment.get('file_name'))}\n{text}".strip())
    return messages
