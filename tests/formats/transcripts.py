"""Small transcripts written for these tests, and ways to read them."""

import io
import json
from itertools import count

from traces import formats

TIME = "2026-03-01T10:00:00Z"
REJECTION = "The user doesn't want to proceed with this tool use. The tool use was rejected. "
_numbers = count()


def lines(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def read(*records):
    data = records[0] if isinstance(records[0], bytes) else lines(*records)
    return list(formats.read(io.BytesIO(data)))


def told(*records):
    """Each message as "speaker: text", or "speaker kind: text" where the kind is not plain text."""
    return [
        f"{message.speaker}{'' if message.kind == 'text' else ' ' + message.kind}: {message.text}"
        for conversation in read(*records)
        for message in conversation.messages
    ]


def human(*records):
    return [line for line in told(*records) if line.startswith("human")]


def claude(role, content, **fields):
    message = {"role": role, "content": content}
    line = {"type": role, "sessionId": "s1", "uuid": f"u{next(_numbers)}", "timestamp": TIME}
    return line | {"message": message} | fields


def claude_call(name, call_id="t1", **arguments):
    return claude("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}])


def claude_result(text, call_id="t1", is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}
    return claude("user", [block], **fields)


def chat(*texts):
    return [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(texts)]


def codex(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def codex_says(role, text):
    return codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


def gemini(kind, message_id, content="", **fields):
    return {"id": message_id, "timestamp": TIME, "type": kind, "content": content, **fields}


def copilot(kind, **data):
    return {"type": kind, "data": data, "id": f"e{next(_numbers)}", "timestamp": TIME}


def observation(name, second, kind, parent=None, **fields):
    started = f"2026-03-01T10:00:{second:02}Z"
    return {"id": name, "name": name, "traceId": "t", "startTime": started, "type": kind} | {
        "parentObservationId": parent,
        **fields,
    }


CALL = {"id": "c1", "type": "function", "function": {"name": "run", "arguments": '{"cmd": "make"}'}}
RESULT = {"functionResponse": {"id": "c1", "name": "run", "response": {"output": "built"}}}
WITH_TOOL = [
    {"role": "user", "content": "Build it"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "built"},
    {"role": "assistant", "content": "Done"},
]
STORY = ["human: Build it", "agent tool_call: run\ncmd: make", "tool tool_result: built", "agent: Done"]
GEMINI_TURNS = [
    gemini("user", "1", [{"text": "Build it"}]),
    gemini(
        "gemini", "2", toolCalls=[{"id": "c1", "name": "run", "args": {"cmd": "make"}, "result": [RESULT]}]
    ),
    gemini("gemini", "3", "Done"),
]
CODEX_ITEMS = [
    codex_says("user", "Build it"),
    codex("response_item", type="function_call", name="run", arguments='{"cmd": "make"}', call_id="c1"),
    codex("response_item", type="function_call_output", call_id="c1", output="built"),
    codex_says("assistant", "Done"),
]
OPENHANDS_V0 = [
    {"id": 0, "timestamp": TIME, "source": "user", "action": "message", "args": {"content": "Build it"}},
    {"id": 1, "source": "environment", "observation": "agent_state_changed", "content": ""},
    {"id": 2, "source": "agent", "action": "run", "args": {"cmd": "make"}},
    {"id": 3, "source": "agent", "observation": "run", "content": "built"},
    {"id": 4, "source": "agent", "action": "finish", "args": {"final_thought": "Done"}},
]

# The same story in every format: name -> (source, records).
STORIES = {
    "claude-code": (
        "claude-code",
        [
            {"type": "summary", "summary": "A title", "leafUuid": "x"},
            claude("user", "Build it"),
            claude("assistant", [{"type": "thinking", "thinking": "Hmm", "signature": "x"}]),
            claude_call("run", cmd="make"),
            claude_result("\x1b[1mbuilt\x1b[0m\n\n<system-reminder>Be careful</system-reminder>\n"),
            claude("assistant", [{"type": "text", "text": "Done"}]),
        ],
    ),
    "codex": (
        "codex",
        [
            codex("session_meta", id="s1"),
            CODEX_ITEMS[0],
            codex("event_msg", type="user_message", message="Build it"),
            *CODEX_ITEMS[1:],
            codex("compacted", message="", replacement_history=[CODEX_ITEMS[0]["payload"]]),
        ],
    ),
    "codex-early": (
        "codex",
        [
            {"id": "s1", "timestamp": TIME},
            {"record_type": "state"},
            *(item["payload"] for item in CODEX_ITEMS),
        ],
    ),
    "gemini-document": ("gemini-cli", [{"sessionId": "s1", "projectHash": "p", "messages": GEMINI_TURNS}]),
    "gemini-log": (
        "gemini-cli",
        [
            {"sessionId": "s1", "projectHash": "p"},
            GEMINI_TURNS[0],
            gemini("gemini", "2"),
            GEMINI_TURNS[1],
            gemini("user", "2b", [RESULT]),
            {"$set": {"lastUpdated": TIME}},
            GEMINI_TURNS[2],
            {"$rewindTo": "3"},
        ],
    ),
    "cursor": (
        "cursor",
        [
            {
                "role": "user",
                "message": {"content": [{"type": "text", "text": "<user_query>\nBuild it\n</user_query>"}]},
            },
            {"role": "assistant", "message": claude_call("run", cmd="make")["message"]},
            {"role": "user", "message": claude_result("built")["message"]},
            {"role": "assistant", "message": {"content": [{"type": "text", "text": "Done\n\n[REDACTED]"}]}},
        ],
    ),
    "opencode": (
        "opencode",
        [
            {
                "info": {"id": "s1"},
                "messages": [
                    {
                        "info": {"role": "user", "summary": {}},
                        "parts": [{"id": "1", "type": "text", "text": "Build it"}],
                    },
                    {
                        "info": {"role": "assistant", "time": {"created": 1772359200000}},
                        "parts": [
                            {
                                "id": "2",
                                "type": "tool",
                                "tool": "run",
                                "state": {"input": {"cmd": "make"}, "output": "built"},
                            },
                            {"id": "3", "type": "text", "text": "Done"},
                        ],
                    },
                ],
            }
        ],
    ),
    "atif": (
        "atif",
        [
            {
                "schema_version": "ATIF-v1.6",
                "session_id": "PLACEHOLDER",
                "steps": [
                    {"source": "user", "message": [{"type": "text", "text": "Build it"}]},
                    {
                        "source": "agent",
                        "tool_calls": [{"function_name": "run", "arguments": {"cmd": "make"}}],
                        "observation": {"results": [{"content": "built"}]},
                    },
                    {"source": "agent", "message": "Done"},
                ],
            }
        ],
    ),
    "swe-agent": (
        "swe-agent",
        [
            {
                "trajectory": [],
                "history": [
                    {"role": "user", "content": "Another task", "is_demo": True},
                    *WITH_TOOL[:2],
                    *chat("built", "Done"),
                ],
            }
        ],
    ),
    "mini-swe-agent": (
        "mini-swe-agent",
        [{"trajectory_format": "mini-swe-agent-1.1", "messages": WITH_TOOL[:2] + chat("built", "Done")}],
    ),
    "openhands-v0": ("openhands", OPENHANDS_V0),
    "openhands-evaluation": ("openhands", [{"instance_id": "a", "history": OPENHANDS_V0}]),
    "openhands-v1": (
        "openhands",
        [
            {"id": "a", "kind": "MessageEvent", "source": "user", "llm_message": WITH_TOOL[0]},
            {
                "id": "b",
                "kind": "ActionEvent",
                "source": "agent",
                "tool_name": "run",
                "action": {"cmd": "make"},
            },
            {
                "id": "c",
                "kind": "ObservationEvent",
                "source": "environment",
                "observation": {"content": [{"text": "built"}]},
            },
            {"id": "d", "kind": "MessageEvent", "source": "agent", "llm_message": WITH_TOOL[3]},
        ],
    ),
    "langfuse": (
        "langfuse",
        [
            {
                "trace": {"id": "t", "timestamp": TIME, "observations": [], "input": '"Build it"'},
                "observations": [
                    observation(
                        "b", 3, "GENERATION", input=json.dumps(json.dumps(WITH_TOOL[:3])), output='"Done"'
                    ),
                    observation("run", 2, "TOOL", input='{"cmd": "make"}', output="built"),
                    observation("a", 1, "GENERATION", input=WITH_TOOL[:1], output=WITH_TOOL[1]),
                ],
            }
        ],
    ),
    "langfuse-last-call-unrecorded": (
        "langfuse",
        [
            {
                "data": [
                    observation("agent", 0, "SPAN", input="Build it", output="Done"),
                    observation("a", 1, "GENERATION", "agent", input=WITH_TOOL[:1], output=WITH_TOOL[1]),
                    observation("run", 2, "TOOL", "agent", input='{"cmd": "make"}', output="built"),
                    observation("b", 3, "GENERATION", "agent"),
                ]
            }
        ],
    ),
    "langsmith-operations": (
        "langsmith",
        [
            {"operation": "patch", "id": "r", "outputs": {"choices": [{"message": WITH_TOOL[3]}]}},
            {"operation": "post", "id": "r", "run_type": "llm", "inputs": {"messages": [WITH_TOOL[:3]]}},
        ],
    ),
    "langsmith-tree": (
        "langsmith",
        [
            {
                "id": "r",
                "run_type": "chain",
                "inputs": {"input": "Build it"},
                "child_runs": [
                    {
                        "id": "m",
                        "run_type": "llm",
                        "inputs": {"messages": WITH_TOOL[:3]},
                        "outputs": {"generations": [[{"text": "Done"}]]},
                    }
                ],
            }
        ],
    ),
    "copilot-cli": (
        "copilot-cli",
        [
            copilot("session.start", sessionId="s1"),
            copilot("user.message", content="Build it"),
            copilot("assistant.message", content="", toolRequests=[{"toolCallId": "c1", "name": "run"}]),
            copilot("tool.execution_start", toolCallId="c1", toolName="run", arguments={"cmd": "make"}),
            copilot("tool.execution_complete", toolCallId="c1", success=True, result={"content": "built"}),
            copilot("assistant.message", content="Done"),
            copilot("assistant.turn_end"),
        ],
    ),
    "message-list": ("chat", [WITH_TOOL]),
    "message-a-line": ("chat", WITH_TOOL),
    "request": ("chat", [{"model": "m", "messages": WITH_TOOL}]),
    "request-log": (
        "chat",
        [
            {
                "request": {"body": {"messages": WITH_TOOL[:3]}},
                "response": {"choices": [{"message": WITH_TOOL[3]}]},
            }
        ],
    ),
    "anthropic-log": (
        "chat",
        [
            {
                "request": {
                    "messages": [
                        WITH_TOOL[0],
                        claude_call("run", cmd="make")["message"],
                        claude_result("built")["message"],
                    ]
                },
                "response": {
                    "type": "message",
                    "role": "assistant",
                    "content": [{"type": "text", "text": "Done"}],
                },
            }
        ],
    ),
}
