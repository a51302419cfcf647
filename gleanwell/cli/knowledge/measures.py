"""Whether approved items had to be said again, and whether the scores bear out."""

from typing import Annotated
from uuid import UUID

import typer

from core.marks import DELIVERED
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import JsonOption, count, say, say_json

OUTCOMES = {
    "before": "before approval",
    "served": "although served",
    "unserved": "and never served",
    "unknown": "and may have been served",
}
LISTED = ("served", "unserved", "unknown")


def repeats(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Show how often people had to say approved items again, and which items are failing."""
    client = connect(project)
    measures = client.get("measures")
    cases = {outcome: list(client.list_all("repeated-items", outcome=outcome)) for outcome in LISTED}
    rates = measures["recurrence"]
    if as_json:
        return say_json({**rates, "summary": measures["summary"], **cases})
    say(f"[{DELIVERED}] {measures['summary']}")
    for name in ("before", "after") if rates["items"] else ():
        side = rates[name]
        say(
            f"{name.capitalize():6} approval: {side['per_100']:g} per 100 conversations"
            f" (95% interval {side['low']:g} to {side['high']:g}), from {count(side['repeats'], 'repeat')}"
            f" of {count(rates['items'], 'item')} in {side['conversations_per_item']:g} conversations each"
        )
    say(f"All repeats: {_by_outcome(rates['outcomes'])}")
    for outcome in filter(cases.get, LISTED):
        say(f"\nRepeated {OUTCOMES[outcome]}:")
        for case in cases[outcome]:
            say(f"  {_line(case['title'])} ({count(case['count'], 'conversation')}, item {case['item_id']})")
            for repeat in case["latest"]:
                say(f'    {repeat["said_at"][:10]} "{_line(repeat["quote"])}"')
    return None


def timeline(
    item_id: Annotated[UUID, typer.Argument(help="The item's id.")],
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show when an item was said, approved and served, and whether it had to be said again."""
    found = connect(project).get(f"items/{item_id}/timeline")
    if as_json:
        return say_json(found)
    say(f"[{DELIVERED}] {_line(found['title'])}\nRepeats: {_by_outcome(found['repeats'])}\n")
    for event in found["events"]:
        repeat, person = event["repeat"], event["person"]
        parts = [
            event["at"][:16].replace("T", " "),
            f"repeated {OUTCOMES[repeat['outcome']]}" if event["kind"] == "repeated" else event["kind"],
            person and f"{'to' if event['kind'] == 'served' else 'by'} {person}",
            event["channel"] and f"({event['channel']})",
            event["conversation_id"] and f"in {event['conversation_id']}",
            event["quote"] and f'\n    "{_line(event["quote"])}"',
            repeat and repeat["outcome"] != "before" and f"\n    {repeat['detail']}",
        ]
        say(" ".join(filter(None, parts)))
    if private := sum(found["private"][name] for name in OUTCOMES):
        say(f"{count(private, 'repeat')} not shown, as you may not read the words.")
    if found["has_earlier"]:
        say("Some earlier events are left out.")
    return None


def calibration(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Set extraction confidence against reviewers' verdicts, and trust against later flags."""
    found = connect(project).get("measures")["calibration"]
    if as_json:
        return say_json(found)
    say("Approved, in percent, by extraction confidence:")
    for row in found["confidence"]:
        say(f"  {row['label']:13}{_estimate(row['approval']):26}{row['approved']:,} of {row['decided']:,}")
    say("Approved, in percent, by month:")
    for row in found["months"]:
        high = f"{row['scored_high']:,} of {row['decided']:,} scored 0.8 and over"
        say(f"  {row['label']:13}{_estimate(row['approval']):26}{high}")
    say("Flags per 100 item-months, by trust before the flag:")
    for row in found["trust"]:
        counts = f"{row['flags']:,} in {row['item_months']:,g}; {count(row['items_now'], 'item')} now"
        say(f"  {row['label']:13}{_estimate(row['flagging']):26}{counts}")
    return None


def _estimate(estimate: dict[str, float] | None) -> str:
    return "{rate:g} ({low:g} to {high:g})".format(**estimate) if estimate else "too little data"


def _by_outcome(counts: dict[str, int]) -> str:
    return ", ".join(f"{counts[name]:,} {words.removeprefix('and ')}" for name, words in OUTCOMES.items())


def _line(text: str) -> str:
    return " ".join(text.split())
