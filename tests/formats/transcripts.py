"""Small transcripts written for these tests, and ways to read them."""

import io
import json
import zipfile
from itertools import count

from traces import formats

TIME = "2026-03-01T10:00:00Z"
REJECTION = "The user doesn't want to proceed with this tool use. The tool use was rejected. "
_numbers = count()


def lines(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, data in files.items():
            writer.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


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


def text_block(text):
    return {"type": "text", "text": text}


def cline(*blocks, **fields):
    environment = "<environment_details>\n# Current Mode\nACT MODE\n</environment_details>"
    content = [text_block(block) if isinstance(block, str) else block for block in (*blocks, environment)]
    return {"role": "user", "content": content, **fields}


def chatgpt(*nodes, **fields):
    """Each node is (id, parent, role, text or content, the message's other fields)."""
    mapping = {"root": {"parent": None, "message": None}}
    for node_id, parent, role, content, more in nodes:
        content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
        mapping[node_id] = {
            "parent": parent,
            "message": {"author": {"role": role}, "content": content, **more},
        }
    return {"conversation_id": "c1", "create_time": 1772359200.5, "mapping": mapping, **fields}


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
TOOL_USE = {"type": "tool_use", "id": "c1", "name": "run", "input": {"cmd": "make"}}
TOOL_RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": [text_block("built")]}
COPILOT_REQUEST = {
    "requestId": "request_0b5c6d52-7c1e-4a53-9c1f-2f6f0e5f8a11",
    "timestamp": 1772359200000,
    "message": {"text": "Build it"},
    "response": [{"kind": "toolInvocationSerialized", "toolId": "x", "toolCallId": "c1"}, {"value": "Done"}],
    "result": {
        "metadata": {
            "toolCallRounds": [
                {"toolCalls": [{"id": "c1__vscode-1", "name": "run", "arguments": '{"cmd": "make"}'}]}
            ],
            "toolCallResults": {
                "c1__vscode-1": {"content": [{"value": {"node": {"children": [{"text": "built"}]}}}]}
            },
        }
    },
}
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
    "copilot-chat": (
        "copilot-chat",
        [{"responderUsername": "GitHub Copilot", "requests": [COPILOT_REQUEST]}],
    ),
    "copilot-chat-log": (
        "copilot-chat",
        [
            {"kind": 0, "v": {"sessionId": "s1", "creationDate": 1772359200000, "requests": []}},
            {
                "kind": 2,
                "k": ["requests"],
                "v": [COPILOT_REQUEST | {"response": [{"value": "Do"}], "result": None}],
            },
            {"kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": COPILOT_REQUEST["response"]},
            {"kind": 1, "k": ["requests", 0, "result"], "v": COPILOT_REQUEST["result"]},
            {"kind": 3, "k": ["customTitle"]},
        ],
    ),
    "cline": (
        "cline",
        [
            {"role": "user", "content": [text_block("<task>\nBuild it\n</task>")], "ts": 1772359200000},
            {"role": "assistant", "content": [text_block("<thinking>Hmm</thinking>"), TOOL_USE]},
            {"role": "user", "content": [text_block("[run for 'make'] Result:"), text_block("built")]},
            {
                "role": "assistant",
                "content": "<attempt_completion>\n<result>Done</result>\n</attempt_completion>",
            },
        ],
    ),
    "cline-cli": (
        "cline",
        [
            {
                "sessionId": "s1",
                "agent": "lead",
                "messages": [
                    {"role": "user", "content": [text_block('<user_input mode="act">Build it</user_input>')]},
                    {"role": "assistant", "content": [TOOL_USE]},
                    {"role": "user", "content": [TOOL_RESULT]},
                    {"role": "assistant", "content": "Done"},
                ],
            }
        ],
    ),
    "amp": (
        "amp",
        [
            {
                "v": 4,
                "id": "T-1",
                "messages": [
                    {"role": "user", "content": [text_block("Build it")], "meta": {"sentAt": 1772359200000}},
                    {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hmm"}, TOOL_USE]},
                    {
                        "role": "user",
                        "content": [
                            {
                                "type": "tool_result",
                                "toolUseID": "c1",
                                "run": {"status": "done", "result": "built"},
                            }
                        ],
                    },
                    {"role": "assistant", "content": [text_block("Done")]},
                ],
            }
        ],
    ),
    "chatgpt": (
        "chatgpt",
        [
            chatgpt(
                ("a", "root", "user", "Build it", {}),
                (
                    "b",
                    "a",
                    "assistant",
                    {"content_type": "code", "text": '{"cmd": "make"}'},
                    {"recipient": "run"},
                ),
                ("c", "b", "tool", {"content_type": "execution_output", "text": "built"}, {}),
                ("d", "c", "assistant", "Done", {"recipient": "all"}),
                current_node="d",
            )
        ],
    ),
    "claude-ai": (
        "claude-ai",
        [
            {
                "uuid": "c1",
                "chat_messages": [
                    {"uuid": "a", "sender": "human", "text": "Build it", "created_at": TIME},
                    {
                        "uuid": "b",
                        "parent_message_uuid": "a",
                        "sender": "assistant",
                        "text": "This block is not supported. Done",
                        "created_at": TIME,
                        "content": [TOOL_USE, TOOL_RESULT, text_block("Done")],
                    },
                ],
            }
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

# The story in the formats that are not JSON, which each keep less of it: source -> (text, messages).
TEXT_STORIES = {
    "aider": (
        "\n# aider chat started at 2026-03-01 10:00:00\n\n> Aider v0.86.2  \n\n#### Build it  \n\nDone\n\n"
        "> Tokens: 5 sent, 5 received.  \n> Run shell command? (Y)es/(N)o [Yes]: y  \n> Running make  \n",
        ["human: Build it", "agent: Done", "agent tool_call: shell\ncommand: make"],
    ),
    "specstory": (
        "<!-- Generated by SpecStory, Markdown v2.1.0 -->\n\n<!-- Claude Code Session s1 (2026-03-01 10:00Z) -->\n\n"
        "_**User (2026-03-01 10:00:00Z)**_\n\nBuild it\n\n---\n\n_**Agent (opus 2026-03-01 10:00:05Z)**_\n\n"
        '<tool-use data-tool-type="shell" data-tool-name="Bash"><details>\n<summary>Tool use: **Bash**</summary>\n'
        "`make`\n\n```text\nbuilt\n```\n</details></tool-use>\n\nDone\n",
        ["human: Build it", "agent tool_call: Bash\ncommand: make", "tool tool_result: built", "agent: Done"],
    ),
    "csv": (
        'conversation_id,role,content,time\n70001,user,"Build it",2026-03-01 10:00\n,tool,built,\n,assistant,Done,\n',
        ["human: Build it", "tool tool_result: built", "agent: Done"],
    ),
}
