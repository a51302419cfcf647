"""ChatGPT's export, `conversations.json`. Each conversation is a tree, with a branch for each edit or retry."""

import re
from collections.abc import Iterator

from core.speakers import Speaker
from traces import derived
from traces.assembly import branch_to, stamped
from traces.decoding import said, tool_call, tool_result
from traces.loose import Record, as_id, as_record, as_text, as_time, dig, first
from traces.shapes import ParsedConversation, ParsedMessage

ROLES = {"user": Speaker.HUMAN, "assistant": Speaker.AGENT, "system": Speaker.SYSTEM, "tool": Speaker.TOOL}
# Custom instructions and memories, which are repeated in every conversation.
CONTEXT = ("user_editable_context", "model_editable_context", "app_pairing_content")
REASONING = ("thoughts", "reasoning_recap")
READ = (
    *("text", "multimodal_text", "code", "execution_output", "system_error", "computer_output"),
    *("tether_quote", "tether_browsing_display", "sonic_webpage", "citable_code_output"),
)
TEXT_FIELDS = ("text", "result", "output_str", "user_profile", "user_instructions", "model_set_context")
# Characters of the private use area, around a reference that only ChatGPT can show.
CITATION = re.compile("\ue200(?:file)?cite[^\ue200\ue201]*\ue201")


def recognises(record: Record) -> bool:
    return any(dig(node, "message", "author", "role") for node in as_record(record.get("mapping")).values())


def unknown(record: Record) -> str:
    if "mapping" not in record:
        return "not a conversation"
    for _, turn in _shown_turns(record):
        if (role := as_text(dig(turn, "author", "role"))) not in ROLES:
            return f"role {role}"
        if (kind := as_text(dig(turn, "content", "content_type"))) not in READ + CONTEXT + REASONING:
            return kind
    return ""


def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]:
    for record in records:
        messages: list[ParsedMessage] = []
        time = record.get("create_time")
        for node_id, turn in _shown_turns(record):
            time = turn.get("create_time") or time
            messages += stamped(_decode(turn), node_id, time)
        external_id = as_id(first(record, "conversation_id", "id")) or derived.name(messages)
        yield ParsedConversation(external_id, "chatgpt", messages, as_text(record.get("title")))


def _shown_turns(record: Record) -> list[tuple[str, Record]]:
    nodes = as_record(record.get("mapping"))
    parents = {node_id: as_id(dig(node, "parent")) for node_id, node in nodes.items()}
    turns = {node_id: as_record(dig(node, "message")) for node_id, node in nodes.items()}
    if not any(parents.values()):
        return [(node_id, turn) for node_id, turn in turns.items() if turn]
    last = as_id(record.get("current_node"))
    if last not in nodes:
        with_children = set(parents.values())
        leaves = [node_id for node_id in reversed(nodes) if node_id not in with_children]
        last = max(leaves, key=lambda leaf: str(as_time(turns[leaf].get("create_time")) or ""), default="")
    return [(node_id, turns[node_id]) for node_id in branch_to(last, parents) if turns[node_id]]


def _decode(turn: Record) -> list[ParsedMessage]:
    content = as_record(turn.get("content"))
    kind, text = content.get("content_type"), _text(content)
    speaker = ROLES.get(as_text(dig(turn, "author", "role")), Speaker.SYSTEM)
    if kind in REASONING or not text:
        return []
    if speaker is Speaker.TOOL:
        return tool_result(text, failed=kind == "system_error")
    if speaker is Speaker.AGENT and turn.get("recipient") not in (None, "all"):
        return [tool_call(turn["recipient"], text)]
    hidden = first(turn.get("metadata"), "is_visually_hidden_from_conversation") or kind in CONTEXT
    return said(Speaker.SYSTEM if hidden else speaker, CITATION.sub("", text))


def _text(content: Record) -> str:
    parts = content.get("parts")
    # A part that is no string is an image or a recording, which has a text if it was transcribed.
    pieces = [dig(part, "text") or part for part in parts] if isinstance(parts, list) else []
    pieces += map(content.get, TEXT_FIELDS)
    return "\n".join(piece for piece in map(as_text, pieces) if piece.strip())
