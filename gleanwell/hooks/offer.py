"""Offers the few items that fit a conversation's first prompt: `python -m gleanwell.hooks.offer FOLDER`.

The agent waits for this at every prompt, so what only the first one needs is imported late.
"""

import hashlib
import json
import signal
import sys
from pathlib import Path

from gleanwell.hooks.notify import queue_event

# After this the process ends, and the agent goes on without an offer.
MOST_SECONDS = 5


def main(folder: Path) -> None:
    signal.alarm(MOST_SECONDS)
    content = sys.stdin.buffer.read()
    queue_event(str(folder), content)
    event = json.loads(content)
    session, prompt = event["session_id"], event["prompt"].strip()
    answer = {}
    # A slash command with no arguments is not yet the task.
    if prompt and not (prompt.startswith("/") and len(prompt.split()) == 1) and _is_first(folder, session):
        from gleanwell.hooks.delivery import offer

        if context := offer(folder, session, prompt):
            answer["hookSpecificOutput"] = {
                "hookEventName": event["hook_event_name"],
                "additionalContext": context,
            }
    signal.alarm(0)
    print(json.dumps(answer))


def _is_first(folder: Path, session: str) -> bool:
    (folder / "offered").mkdir(exist_ok=True)
    try:
        (folder / "offered" / hashlib.sha256(ascii(session).encode()).hexdigest()[:24]).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


if __name__ == "__main__":
    main(Path(sys.argv[1]))
