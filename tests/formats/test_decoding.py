import pytest

from core import marks
from tests.formats.transcripts import CALL, STORY, chat, claude, claude_call, claude_result, read, told
from traces import assembly
from traces.decoding import decode_messages

ARGUMENTS = {"cmd": "make"}


def langchain(name, **kwargs):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", name], "kwargs": kwargs}


def story(role, field, text, call, result, result_role="user"):
    turns = [("user", text("Build it")), (role, call), (result_role, result), (role, text("Done"))]
    return [{"role": who, field: [part]} for who, part in turns]


SHAPES = {
    "responses": [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Build it"}]},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "name": "run", "arguments": '{"cmd":"make"}', "call_id": "c1"},
        {"type": "function_call_output", "call_id": "c1", "output": "built"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Done"}]},
    ],
    "genai": story(
        "assistant",
        "parts",
        lambda text: {"type": "text", "content": text},
        {"type": "tool_call", "id": "c1", "name": "run", "arguments": ARGUMENTS},
        {"type": "tool_call_response", "id": "c1", "response": "built"},
        "tool",
    ),
    "gemini": story(
        "model",
        "parts",
        lambda text: {"text": text},
        {"functionCall": {"name": "run", "args": ARGUMENTS}},
        {"functionResponse": {"name": "run", "response": {"result": "built"}}},
    ),
    "bedrock": story(
        "assistant",
        "content",
        lambda text: {"text": text},
        {"toolUse": {"toolUseId": "c1", "name": "run", "input": ARGUMENTS}},
        {"toolResult": {"toolUseId": "c1", "content": [{"text": "built"}]}},
    ),
    "vercel": story(
        "assistant",
        "content",
        lambda text: {"type": "text", "text": text},
        {"type": "tool-call", "toolCallId": "c1", "toolName": "run", "input": ARGUMENTS},
        {"type": "tool-result", "toolCallId": "c1", "output": {"type": "text", "value": "built"}},
        "tool",
    ),
    "vercel-ui": [
        {"role": "user", "parts": [{"type": "text", "text": "Build it"}]},
        {
            "role": "assistant",
            "parts": [
                {"type": "tool-run", "input": ARGUMENTS, "output": "built"},
                {"type": "text", "text": "Done"},
            ],
        },
    ],
    "langchain-serialised": [
        [
            langchain("HumanMessage", content="Build it"),
            langchain(
                "AIMessageChunk", content="", tool_calls=[{"name": "run", "args": ARGUMENTS, "id": "c1"}]
            ),
            langchain("ToolMessage", content="built", tool_call_id="c1"),
            langchain("AIMessage", content="Done"),
        ]
    ],
    "langchain-dictionaries": [
        ["human", "Build it"],
        {"type": "ai", "content": "", "additional_kwargs": {"tool_calls": [CALL]}},
        {"type": "tool", "content": "built"},
        {"type": "ai", "data": {"content": "Done"}},
    ],
    "pydantic-ai": [
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Build it"}]},
        {"kind": "response", "parts": [{"part_kind": "tool-call", "tool_name": "run", "args": ARGUMENTS}]},
        {"kind": "request", "parts": [{"part_kind": "tool-return", "content": "built"}]},
        {"kind": "response", "parts": [{"part_kind": "text", "content": "Done"}]},
    ],
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_vendors_messages_tell_the_same_story(name):
    assert told({"messages": SHAPES[name]}) == STORY


def test_a_persons_text_is_kept_exactly():
    text = "  <b>two</b>\r\n spaces \x00 "
    assert [message.text for message in decode_messages(chat(text))] == [text]


def test_a_tools_data_is_kept_whole():
    [message] = decode_messages([{"role": "tool", "content": [{"name": "é", "text": "b"}]}])
    assert message.text == '[{"name": "é", "text": "b"}]'


@pytest.mark.parametrize(
    "call",
    [
        claude_call("Read", file_path=f"/app/{marks.KNOWLEDGE_FOLDER}/tabs.md"),
        claude_call("Read", file_path="C:\\app\\.gleanwell\\knowledge\\tabs.md"),
        claude_call("Bash", command="gleanwell knowledge find tabs"),
        claude_call("shell", command=["gleanwell", "knowledge", "find", "tabs"]),
        claude_call("Bash", command="gleanwell maintenance list stale"),
        claude_call("Bash", command="gleanwell provenance .claude/skills/release/SKILL.md"),
        claude_call("Bash", command="gleanwell packs show $PACK"),
        claude_call("mcp__gleanwell__get_item"),
        claude_call("mcp__team__search_knowledge", query="tabs"),
    ],
)
def test_fetched_knowledge_is_the_systems_and_its_neighbours_are_not(call, monkeypatch):
    monkeypatch.setattr(assembly, "PIECE_CHARACTERS", 1)
    other = claude_call("Bash", "t2", command="pip show gleanwell")
    results = told(call, other, claude_result("0.1", "t2"), claude_result("Use tabs"))[2:]
    assert results == ["tool tool_result: 0.1", "system tool_result: Use tabs"]


def test_fetched_knowledge_is_found_without_call_ids():
    def ran(command, output):
        call = {"function": {"name": "run", "arguments": {"cmd": command}}}
        return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": output}]

    results = told(ran("gleanwell knowledge find tabs", "Use tabs") + ran("ls", "a.py"))[1::2]
    assert results == ["system tool_result: Use tabs", "tool tool_result: a.py"]


def test_delivered_text_is_the_systems_whoever_repeats_it():
    assert told(claude("user", f"<!-- {marks.DELIVERED} --> Use tabs"))[0].startswith("system:")


def test_gleanwells_own_model_calls_are_skipped():
    own = [{"role": "system", "content": f"{marks.OWN_CALL} Extract"}, *chat("A transcript", "[]")]
    assert told(own, chat(f"What is {marks.OWN_CALL}?")) == [f"human: What is {marks.OWN_CALL}?"]
    assert read({"id": "r", "run_type": "llm", "inputs": {"messages": own}}) == []
