"""A trial on the embedded model, with two controls: python -m benchmarks.trials_real FOLDER WRONG

It runs the product's own jobs on a database in FOLDER, so it can be stopped at any time and run again.
"""

import argparse
import json
import os
import secrets
import time
from pathlib import Path

from rich.console import Console

from benchmarks.extraction_setup import DATA
from core.embedded import catalogue, state
from core.embedded.prepare import prepare
from core.embedded.progress import Reporter
from core.embedded.server import serve
from gleanwell.management import migrate, start_django

BRIEFS = 21
# Drafting takes the most time, so it is tried for only this many of them.
DRAFTS = 14
ANSWER_WORDS = 30
IRRELEVANT = [
    "Feed the sourdough starter twice a day, with equal weights of flour and water.",
    "Bake baguettes at 240 degrees, with steam for the first ten minutes.",
    "Keep the butter for croissants at 13 degrees while laminating.",
    "Label every tub in the cold room with the day that it was opened.",
    "Order rye flour on Mondays, as the mill delivers only on Thursdays.",
    "Use the purple boards and knives for anything that must be free of nuts.",
    "Let loaves cool for an hour before they are sliced or bagged.",
    "Give the day's unsold bread to the food bank before closing.",
    "Descale the coffee machine on the first Sunday of each month.",
    "Take a deposit of half the price for a wedding cake.",
    "Weigh the salt apart from the yeast, and add it last.",
    "Park the delivery van behind the shop, never in the market square.",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("wrong", type=Path, help="a file with the opposite of each lesson, one a line")
    parser.add_argument("--url", help="another llama.cpp server for the same model file, on this machine")
    parser.add_argument("--show", action="store_true", help="print every brief, answer and score")
    options = parser.parse_args()
    os.environ["GLEANWELL_HOME"] = str(options.folder.resolve())
    start_django()
    migrate()
    source, key = catalogue.chosen(), os.environ.get("GLEANWELL_LLM_API_KEY") or secrets.token_urlsafe()
    file = source if isinstance(source, Path) else prepare(source, Reporter(Console(stderr=True)))
    server = None if options.url else serve(file, file.stem, key)
    url = options.url or f"{server.listening_address}/v1"
    with state.running():
        state.publish(state.Status("ready", "", base_url=url, api_key=key, model=file.stem))
        run(options.wrong, options.show)


def run(wrong: Path, show: bool) -> None:
    from core.access import actor_for_token
    from core.actions.tokens import grant_token
    from packs.actions.packs import create_pack
    from packs.trials.actions.trials import Order, start_trial
    from packs.trials.queries import get_trial

    actor = actor_for_token(grant_token("benchmark", "owner", "admin"))
    briefs = briefs_for(actor)
    drafts = actor.project.drafts
    print({status: drafts.filter(status=status).count() for status in ("done", "refused", "failed")})
    items = {
        "right": lambda: [brief.item_id for brief in briefs],
        "wrong": lambda: [approved(actor, line) for line in wrong.read_text().splitlines() if line],
        "irrelevant": lambda: [approved(actor, statement) for statement in IRRELEVANT],
    }
    for name, item_ids in items.items():
        if not (trial := actor.project.trials.filter(rendering__pack__name=name).first()):
            pack, _ = create_pack(actor, name=name, description="", item_ids=item_ids())
            order = Order(pack.id, [brief.id for brief in briefs], answer_words=ANSWER_WORDS)
            trial, _ = start_trial(actor, order)
        work()
        report(name, get_trial(actor, trial.id), show)


def briefs_for(actor):
    """From people's corrections, one for each topic: the `must` ones first, then in the labels' order.

    Where there is no draft, the prompt is the label's first query, which is a task that the lesson bears on.
    """
    from packs.trials.actions.briefs import add_brief
    from packs.trials.actions.drafts import start_drafts
    from packs.trials.briefs import outline_of
    from packs.trials.drafting import Moment

    labels = [json.loads(line) for line in (DATA / "team" / "labels.jsonl").read_text().splitlines()]
    topics = {}
    for label in sorted(labels, key=lambda label: label["strength"] != "must"):
        if label["source"] == "human":
            topics.setdefault(label["topic"], label)
    briefs = actor.project.briefs.select_related("item__claim").order_by("created_at")
    for number, label in enumerate(list(topics.values())[:BRIEFS]):
        about = {"item__claim__content": label["statement"]}
        if briefs.filter(**about).exists():
            continue
        item_id = approved(actor, label["statement"], label)
        if number < DRAFTS and not actor.project.drafts.filter(**about).exists():
            start_drafts(actor, [item_id], "")
        work()
        if not briefs.filter(**about).exists():
            prompt = f"Your task: {label['queries'][0]}. What do you do?"
            rubric = [Moment([], "", label["statement"]).criterion]
            add_brief(actor, outline_of({"prompt": prompt, "rubric": rubric, "item_id": item_id}))
    return list(briefs)


def approved(actor, statement, label=None):
    """With a label, its transcript is imported and its quote is the item's evidence."""
    from django.db import transaction

    from knowledge.actions.evidence import add_evidence
    from knowledge.actions.items import add_item
    from knowledge.models import Evidence
    from knowledge.wording import Wording
    from review.actions.deciding import decide
    from review.actions.nominating import nominate
    from traces import formats
    from traces.actions.store import store_conversations
    from traces.models import Message

    item, _ = add_item(actor, Wording(" ".join(statement.split()[:4]), statement))
    if label:
        with (DATA / "team" / label["file"]).open("rb") as stream:
            stored = store_conversations(actor.project, actor.user, formats.read(stream))
        said = Message.objects.filter(conversation__in=[one.id for one in stored], speaker="human")
        if message := said.filter(text__contains=label["quote"]).order_by("position").first():
            where = {"conversation": message.conversation, "message": message, "said_at": message.written_at}
            quote = {"quote": label["quote"], "start": message.text.find(label["quote"]), "speaker": "human"}
            with transaction.atomic():
                add_evidence(item, Evidence(**where, **quote, owner=actor.user, audience="owner"), 1)
    if not item.is_served:
        decide(actor, nominate(actor, item.id, "team")[0].id, "approve")
    return item.id


def work() -> None:
    """As one worker and the scheduler would."""
    from core import jobs
    from core.models import Job

    jobs.start_heartbeat()
    trials_own = Job.objects.filter(handler__startswith="packs.trials")
    while trials_own.exists():
        jobs.release_expired()
        jobs.work()
        time.sleep(0.2)


def report(name, trial, show: bool) -> None:
    from packs.trials.verifying import faults_in

    errors = trial.tasks.filter(status="error").count()
    print(f"{name}: {trial.verdict or 'no verdict'}. {trial.reason}")
    print(f"  {trial.body['gain']}\n  {trial.body['faithfulness']}")
    print(
        f"  {errors} errors, {trial.tokens:,} tokens, {len(faults_in(trial))} faults in hashes and signatures"
    )
    for drafted in (True, False):
        scored = trial.tasks.filter(brief__is_drafted=drafted)
        met = {side: scored.filter(side=side, score=1).count() for side in ("without", "with")}
        print(f"  met, of {scored.count() // 2} {'drafted' if drafted else 'written'} briefs: {met}")
    for task in trial.tasks.select_related("brief").order_by("position", "-side") if show else ():
        if task.side == "without":
            print(f"\n{task.position}. {task.brief.prompt}\n   {task.brief.rubric[0]['text']}")
        print(f"   {task.side} {task.score}: {task.output or task.error}")


if __name__ == "__main__":
    main()
