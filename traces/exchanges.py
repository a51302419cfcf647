"""The messages in a model's request and in its response, whichever API or framework wrapped them."""

from typing import Any

from core.speakers import Speaker
from traces.assembly import identified, stamped
from traces.decoding import decode_message, decode_messages, is_message, said
from traces.loose import as_record, as_records, as_text, dig, first, unwrap
from traces.shapes import ParsedMessage

MESSAGE_LISTS = (
    "messages",
    "traj",
    "conversation",
    "conversations",
    "history",
    "chat_history",
    "contents",
    "input",
)
QUESTIONS = (
    "input",
    "contents",
    "task",
    "prompt",
    "question",
    "query",
    "message",
    "user_input",
    "user_message",
    "text",
)
INSTRUCTIONS = ("system", "instructions", "systemInstruction", "system_instruction")
ANSWERS = ("output", "answer", "response", "result", "completion", "output_text", "text", "content")


def message_list(body: Any) -> list[Any]:
    """The list of chat messages that a request is or holds, if any."""
    for found in (body, *(unwrap(dig(body, name)) for name in MESSAGE_LISTS), dig(body, "prompt")):
        if isinstance(found, list) and _holds_message(found):
            return found
    return []


def time_in(record: Any) -> Any:
    return first(record, "written_at", "timestamp", "created_at", "createdAt", "created")


def prompt_in(request: Any) -> list[ParsedMessage]:
    body = unwrap(request)
    if _is_one_message(body):
        return decode_message(body)
    if isinstance(body, str):
        return said(Speaker.HUMAN, body)
    # Langfuse's decorator records a function's arguments.
    if not message_list(body) and (passed := dig(body, "kwargs") or dig(body, "args")):
        return prompt_in(passed) or prompt_in(dig(body, "args"))
    system = first(body, *INSTRUCTIONS) or first(dig(body, "config"), *INSTRUCTIONS)
    messages = decode_message({"role": "system", "content": dig(system, "parts") or system})
    # LangChain's tracers list the tools on offer as if they were messages.
    listed = [item for item in message_list(body) if not dig(item, "content", "function")]
    for item in listed:
        messages += identified(stamped(decode_message(item), "", time_in(item)), item)
    question = first(body, *QUESTIONS) if isinstance(body, dict) else None
    if not listed and isinstance(texts := first(body, "prompts") or body, list) and len(texts) == 1:
        question = texts[0]
    if not listed and is_message(single := first(body, "new_message", "message")):
        messages += decode_message(single)
    elif isinstance(question, str) and (not listed or "chat_history" in body):
        messages += said(Speaker.HUMAN, question)
    return messages


def reply_in(response: Any) -> list[ParsedMessage]:
    body = unwrap(response)
    if _is_one_message(body):
        return decode_message(body)
    if isinstance(body, str):
        return said(Speaker.AGENT, body)
    if listed := message_list(body):
        messages = decode_messages(listed)
        # A log of a model call keeps the reply beside the messages that were sent.
        is_answered = bool(messages) and messages[-1].speaker is Speaker.AGENT
        return messages if is_answered else messages + reply_in(dig(body, "response"))
    if isinstance(body, list):
        return decode_message({"role": "assistant", "content": body})
    # Of several candidate answers, the first is the one that was used.
    if isinstance(candidates := first(body, "choices", "candidates", "generations"), list):
        best = candidates[0]
        best = as_record(next(iter(as_records(best)), best))
        answer = first(best, "message", "content", "text")
        return decode_message({"role": "assistant", **answer}) if _lacks_role(answer) else reply_in(answer)
    if first(body, "tool_calls", "toolCalls"):
        return decode_message({"role": "assistant", **body})
    if (answer := first(body, "message", "body", *ANSWERS)) is not None:
        return reply_in(answer)
    # Structured output: the JSON text is itself the answer.
    return said(Speaker.AGENT, as_text(response))


def _is_one_message(body: Any) -> bool:
    """A logged request may have a `role` or a `type` of its own beside its messages."""
    return is_message(body) and ("content" in body or not message_list(body.get("messages")))


def _holds_message(items: list[Any]) -> bool:
    return any(
        _holds_message(item) or item[:1] in (["user"], ["human"])
        if isinstance(item, list)
        else is_message(item)
        for item in items
    )


def _lacks_role(answer: Any) -> bool:
    return isinstance(answer, dict) and not is_message(answer)
