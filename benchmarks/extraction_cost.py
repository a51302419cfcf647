"""Prompt characters for the Claude Code samples at the default sizes: python -m benchmarks.extraction_cost"""

import json

from benchmarks.extraction_setup import DATA, conversations_in
from core.llm.chat import Chat
from core.llm.model import ChatModel
from extraction.pipeline.extract import extract
from extraction.pipeline.shapes import Aim, Turn
from goals.starters import STARTERS
from tests.fake_model import FakeModel


def main() -> None:
    samples = DATA / "traces"
    conversations: dict[str, list[Turn]] = {}
    for file in sorted((samples / "claude-code").iterdir()):
        # One conversation is there twice, before and after it grew.
        for name, turns in conversations_in(file).items():
            conversations[name] = max(turns, conversations.get(name, []), key=len)
    corrections = {
        words
        for entry in json.loads((samples / "expected.json").read_bytes())
        if entry["path"].startswith("claude-code/")
        for words in entry.get("human_in_tool_result", ())
    }
    for name, instruction in STARTERS.items():
        with FakeModel() as model:
            for turns in conversations.values():
                extract(turns, Aim(instruction), Chat(ChatModel(model.url, "", "counter")))
        sent = "".join(model.prompts)
        read = sum(words in sent for words in corrections)
        print(
            f"{name}: {len(sent):,} characters in {len(model.prompts)} calls for {len(conversations)} "
            f"conversations; {read} of {len(corrections)} corrections read"
        )


if __name__ == "__main__":
    main()
