"""How well the judge tells same, contradicting and distinct apart: python -m benchmarks.extraction_pairs"""

import json
from collections import Counter

from benchmarks.extraction_setup import DATA, chat_for, model_options
from extraction.pipeline.judge import CONTRADICTS, DISTINCT, SAME, compare

# The prompts were developed on the odd-numbered lines.
HALVES = {"development": slice(0, None, 2), "held-out": slice(1, None, 2), "all": slice(None)}


def main() -> None:
    parser = model_options(__doc__)
    parser.add_argument("--swap", action="store_true", help="take the second statement as the new one")
    options = parser.parse_args()
    pairs = [json.loads(line) for line in (DATA / "team" / "pairs.jsonl").read_text().splitlines()]
    new, known = "ba" if options.swap else "ab"
    with chat_for(options) as chat:
        outcomes = [
            (
                pair["relation"] if pair["relation"] in (SAME, CONTRADICTS) else DISTINCT,
                compare(pair[new], [pair[known]], chat)[0],
            )
            for pair in pairs
        ]
    for half, part in HALVES.items():
        wrong = Counter(f"{truth} as {verdict}" for truth, verdict in outcomes[part] if truth != verdict)
        total = len(outcomes[part])
        print(f"{half}: {total - wrong.total()} of {total} right; wrong: {dict(wrong)}")
    print(f"contradictions merged: {outcomes.count((CONTRADICTS, SAME))}")


if __name__ == "__main__":
    main()
