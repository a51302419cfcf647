"""Replays one team's transcripts in time order, and scores the repeats: python -m benchmarks.recurrence_replay"""

import gzip
import json
import os
import tempfile
from collections import Counter, defaultdict
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.extraction_setup import DATA, chat_for, model_options
from core.llm.chat import Chat
from gleanwell.management import migrate, start_django

TEAM = DATA / "team"


def replay(chat: Chat) -> dict[Any, str]:
    """Each author imports their own, the goal reads it, and a reviewer approves all. Gives each conversation's file."""
    from core import jobs
    from core.access import actor_for_token
    from core.actions.projects import change_settings, set_auto_nominate
    from core.actions.tokens import grant_token
    from extraction.actions.scheduling import start_runs
    from extraction.models import Run
    from goals.actions import create_goal
    from recurrence.actions.counting import recount_due_items
    from review.actions.deciding import decide
    from review.actions.nominating import nominate_due_items
    from traces.actions.files import import_file
    from traces.actions.sources import Sender
    from traces.models import Channel

    reviewer = actor_for_token(grant_token("replay", "reviewer", "admin"))
    change_settings(reviewer, auto_extract=True)
    instruction = " ".join((TEAM / "SOURCES.md").read_text().split('The goal: "')[1].split('"')[0].split())
    goal, _ = create_goal(reviewer, name="Lessons", instruction=instruction)
    files = {}
    for entry in sorted(json.loads((TEAM / "manifest.json").read_text()), key=lambda one: one["start_time"]):
        author = actor_for_token(grant_token("replay", entry["author"], "contributor"))
        set_auto_nominate(author, True)
        with gzip.open(TEAM / entry["file"]) as stream:
            added = import_file(Sender(author.project, author.user, Channel.IMPORT, "replay"), stream).added
        files |= dict.fromkeys(added, entry["file"])
        start_runs([Run(goal=goal, version=goal.current, conversation_id=one) for one in added])
        # Only so that replies come from the cache, which makes a run resumable.
        with (
            patch("core.endpoints.calling", return_value=nullcontext(chat.model)),
            patch("extraction.actions.running.Chat", return_value=chat),
        ):
            jobs.work()
        nominate_due_items()
        for promotion in reviewer.project.promotions.filter(status="pending", tier="team"):
            decide(reviewer, promotion.id, "approve")
        recount_due_items()
    if unread := goal.runs.filter(status__in=[Run.Status.WAITING, Run.Status.FAILED]).first():
        raise SystemExit(f"A conversation was not read. {unread.reason}")
    return files


def report(files: dict[Any, str]) -> None:
    from knowledge.models import Evidence, Item
    from recurrence.models import Repeat

    labels = [json.loads(line) for line in (TEAM / "labels.jsonl").read_text().splitlines()]
    quotes = list(Evidence.objects.select_related("message").order_by("said_at"))
    topics = {
        one.id: {
            label["topic"]
            for label in labels
            if label["file"] == files[one.conversation_id] and label["quote"] in one.message.text
        }
        for one in quotes
    }
    recognised, verdicts = set(), Counter()
    for repeat in Repeat.objects.select_related("evidence", "item__claim").order_by("said_at"):
        said = repeat.evidence
        others = [one for one in quotes if one.item_id == said.item_id and one.said_at < said.said_at]
        earlier = {
            topic for one in others if one.conversation_id != said.conversation_id for topic in topics[one.id]
        }
        shared = topics[said.id] & earlier
        recognised |= shared
        verdict = "true" if shared else "false" if earlier and topics[said.id] else "unlabelled"
        verdicts[verdict] += 1
        print(f"{verdict}: {repeat.item.claim.content}")
        for one in [*others, said]:
            print(f"    {files[one.conversation_id]} {sorted(topics[one.id])} {one.quote!r}")

    stated, extracted = defaultdict(set), defaultdict(set)
    for label in labels:
        stated[label["topic"]].add(label["file"])
    for one in quotes:
        for topic in topics[one.id]:
            extracted[topic].add(files[one.conversation_id])
    recurring = sorted(topic for topic, where in stated.items() if len(where) > 1)
    for topic in recurring:
        sources = "/".join(sorted({label["source"] for label in labels if label["topic"] == topic}))
        found = f"stated in {len(stated[topic])} ({sources}), extracted from {len(extracted[topic])}"
        print(f"{'recognised' if topic in recognised else 'missed':10} {topic}: {found}")
    print(
        f"{len(quotes)} quotes in {Item.objects.count()} items. {len(recognised)} of {len(recurring)} recurring topics"
        f" recognised. {verdicts.total()} matches: {verdicts['true']} true, {verdicts['false']} false,"
        f" {verdicts['unlabelled']} with an unlabelled side."
    )


def main() -> None:
    parser = model_options(__doc__)
    parser.add_argument("--home", type=Path, help="a new data folder, to keep and browse afterwards")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chat_for(options) as chat:
        os.environ["GLEANWELL_HOME"] = str(options.home or folder)
        start_django()
        migrate()
        report(replay(chat))


if __name__ == "__main__":
    main()
