"""How often search puts the right topic in its top five, beside plain vectors.

python -m benchmarks.search_quality LABELS_JSONL
Each line has a `statement`, a `topic` and `queries` for which that topic should surface.
"""

import json
import re
import sys
from functools import cache
from pathlib import Path

import numpy as np

from core.embeddings.fetching import fetch
from core.embeddings.local import LARGE, SMALL, LocalModel
from knowledge.index.hybrid import Index, Scope

UNRELATED = re.split(
    r",\s+",
    """banana bread recipe, weather in Lisbon tomorrow, who won the world cup, how do I train a puppy to sit,
    symptoms of the flu, best time to plant tomatoes, cheap flights to Tokyo, quantum chromodynamics,
    zzqx vvkp, history of the Roman empire, how to tune a guitar, mortgage interest rates, knitting a scarf,
    what do giraffes eat, chocolate cake, medieval French poetry, change a flat tyre, asdfghjkl,
    what is the capital of Peru, yoga for back pain""",
)
IDENTIFIER = re.compile(r"--[\w-]+|\b\w+(?:[_./]\w[\w-]+)+|\b\w*[a-z][A-Z]\w+")


def measure(path: Path, model: LocalModel) -> None:
    fetch(model)
    vector_of = cache(lambda text: model.embed([text])[0])
    labels = [json.loads(line) for line in path.read_text().splitlines()]
    statements = [label["statement"] for label in labels]
    vectors = model.embed(statements)
    index = Index()
    for number, statement in enumerate(statements):
        index.put(str(number), statement, vectors[number], "team")

    def search(query: str, vector: np.ndarray | None) -> list[int]:
        return [int(key) for key, _ in index.search(query, vector, Scope(["team"]), limit=5)]

    methods = {
        "plain vectors": lambda query: list(np.argsort(-(vectors @ vector_of(query)))[:5]),
        "gleanwell": lambda query: search(query, vector_of(query)),
        "gleanwell, keywords only": lambda query: search(query, None),
    }
    queries = [(query, label["topic"]) for label in labels for query in label["queries"]]
    names = sorted({name for statement in statements for name in IDENTIFIER.findall(statement)})
    print(f"{model.name}: {len(statements)} statements, {len(queries)} queries")
    for method, top in methods.items():
        right = sum(any(labels[hit]["topic"] == topic for hit in top(query)) for query, topic in queries)
        first = sum(any(name in statements[hit] for hit in top(name)[:1]) for name in names)
        silent = sum(not top(query) for query in UNRELATED)
        print(
            f"{method}: right topic in the top five {right / len(queries):.3f}; identifier first "
            f"{first} of {len(names)}; nothing for {silent} of {len(UNRELATED)} unrelated queries"
        )


if __name__ == "__main__":
    for local_model in (LARGE, SMALL):
        measure(Path(sys.argv[1]), local_model)
