"""Recall and precision on one team's labelled transcripts: python -m benchmarks.extraction_quality"""

import json

from benchmarks.extraction_setup import DATA, chat_for, conversations_in, model_options
from extraction.pipeline.extract import extract
from extraction.pipeline.scoring import Label, Score, score
from extraction.pipeline.shapes import Aim

# The prompts were developed on the odd-numbered transcripts.
HALVES = {"development": slice(0, None, 2), "held-out": slice(1, None, 2), "all": slice(None)}


def main() -> None:
    parser = model_options(__doc__)
    parser.add_argument("--half", choices=HALVES, default="all")
    parser.add_argument("--show", action="store_true", help="print every item, and the lessons missed")
    options = parser.parse_args()

    team = DATA / "team"
    # The goal that the labels were made for.
    goal = " ".join((team / "SOURCES.md").read_text().split('The goal: "')[1].split('"')[0].split())
    rows = map(json.loads, (team / "labels.jsonl").read_text().splitlines())
    labels = [Label(row["file"], row["quote"], row["strength"] == "must", row["topic"]) for row in rows]
    files = sorted(f"sessions/{file.name}" for file in (team / "sessions").iterdir())

    results = {}
    with chat_for(options) as chat:
        for name in files[HALVES[options.half]]:
            turns = max(conversations_in(team / name).values(), key=len, default=[])
            results[name] = turns, extract(turns, Aim(goal), chat).findings
    if options.show:
        show(score(results, labels))
    for half in HALVES if options.half == "all" else [options.half]:
        result = score({name: results[name] for name in files[HALVES[half]]}, labels)
        print(
            f"{half}: {len(result.found)} of {len(result.found) + len(result.missed)} must lessons, "
            f"{len(result.items)} items ({result.items_per_conversation:.2f} a conversation), "
            f"precision {result.precision():.0%}, in the first 20 {result.precision(20):.0%}"
        )


def show(result: Score) -> None:
    for item in result.items:
        finding = item.finding
        verdict = "-" if item.label is None else "must" if item.label.must else "may"
        print(f"{finding.confidence:.2f} {verdict} {item.conversation} {finding.speaker} {finding.quote!r}")
        print(f"     {finding.title}: {finding.content}")
    for label in result.missed:
        print(f"missed {label.conversation} {label.quote!r}")


if __name__ == "__main__":
    main()
