"""How much program text is read as a person's, and how many labelled quotes are in no person's message.

python -m benchmarks.speakers FOLDER [--show]
The folder holds a folder for each team, with its transcripts and a `labels.jsonl` of `{file, quote}`.
"""

import argparse
import json
import re
from pathlib import Path

from core.errors import Problem
from core.speakers import Speaker
from traces import formats

# How the program text opens that a model found by reading these teams' distinct `human` messages.
# For another team, read its messages with `--show` and add what you find.
PROGRAM_TEXT = re.compile(
    r'\{"task_id":'
    # An evaluation harness's prompts, and a check that the agent starts.
    r"|\[\[ ## |Reply with exactly OK\."
    # Briefs that one agent wrote, and that were typed or pasted into another's terminal.
    r"|# Task: Brainstorm|You are the fresh \w+ coordinator"
)
OPENING_CHARACTERS = 150


def human_texts(path: Path) -> list[str] | None:
    """None for a file that cannot be read."""
    try:
        with path.open("rb") as stream:
            messages = [message for conversation in formats.read(stream) for message in conversation.messages]
    except Problem:
        return None
    return [message.text for message in messages if message.speaker is Speaker.HUMAN]


def measure(team: Path, *, show: bool) -> None:
    by_file = {str(path.relative_to(team)): human_texts(path) for path in sorted(team.rglob("*.gz"))}
    texts = [text for found in by_file.values() for text in found or []]
    labels = [json.loads(line) for line in (team / "labels.jsonl").read_bytes().splitlines()]
    labels = [label for label in labels if label.get("source") != "tool"]
    lost = [
        label for label in labels if not any(label["quote"] in text for text in by_file[label["file"]] or [])
    ]
    unread = sum(found is None for found in by_file.values())
    program = sum(bool(PROGRAM_TEXT.match(text)) for text in texts)
    print(
        f"{team.name}: {len(by_file)} files, {unread} unread; {len(texts)} human messages,"
        f" {program} of them program text; {len(lost)} of {len(labels)} labelled quotes lost"
    )
    if show:
        for label in lost:
            print(f"  lost from {label['file']}: {label['quote']!r}")
        for opening in sorted({text[:OPENING_CHARACTERS] for text in texts}):
            print(f"  {opening!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="list lost quotes and each message's opening")
    options = parser.parse_args()
    for labels in sorted(options.folder.rglob("labels.jsonl")):
        measure(labels.parent, show=options.show)


if __name__ == "__main__":
    main()
