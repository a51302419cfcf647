"""Reading datasets, and exporting them as chat-format JSONL."""

import hashlib
import json
from typing import Any

from django.db.models import QuerySet

from core.access import Actor, get_or_refuse
from core.errors import Conflict
from core.marks import DELIVERED
from core.roles import Ability
from knowledge.models import Item
from packs.models import Dataset
from packs.queries import REWORDED, UNAPPROVED

PURPOSE = "teach_project_knowledge"
JSONL = "application/x-ndjson"
SPLITS = "train", "test"


def datasets_for(actor: Actor) -> QuerySet[Dataset]:
    actor.require(Ability.READ)
    return actor.project.datasets.select_related("creator").order_by("-created_at", "id")


def get_dataset(actor: Actor, dataset_id: Any) -> Dataset:
    return get_or_refuse(datasets_for(actor), id=dataset_id)


def split_of(item_id: Any, test_percent: int) -> str:
    """By the item alone, so that no rewording, new item or later export moves it to the other side."""
    return (
        "test"
        if int.from_bytes(hashlib.sha256(str(item_id).encode()).digest()) % 100 < test_percent
        else "train"
    )


def export(actor: Actor, dataset_id: Any, split: str = "") -> list[str]:
    """A line for each question. Items withdrawn, unapproved or reworded since are left out."""
    dataset = get_dataset(actor, dataset_id)
    if dataset.status == Dataset.Status.RUNNING:
        raise Conflict("The dataset's questions are still being written.", code="dataset_running")
    current = dataset.examples.filter(item__status=Item.Status.ACTIVE).exclude(REWORDED | UNAPPROVED)
    rows = list(current.order_by("item").values_list("item", "claim", "claim__content", "questions"))
    if not any(questions for *_, questions in rows):
        cause = "no question was written" if rows else "its items have since been withdrawn or reworded"
        raise Conflict(f"This dataset is empty: {cause}. Make a new one.", code="dataset_empty")
    lines = [
        _line(question, answer, item_id=str(item_id), claim_id=claim_id, split=side)
        for item_id, claim_id, answer, questions in rows
        if split in ("", side := split_of(item_id, dataset.test_percent))
        for question in questions
    ]
    if not lines:
        [other] = set(SPLITS) - {split}
        raise Conflict(
            f"No item of this dataset falls in the {split} split. All its examples are in {other}.jsonl.",
            code="split_empty",
        )
    return lines


def _line(question: str, answer: str, **facts: str) -> str:
    messages = [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    return json.dumps({"messages": messages, **facts, "purpose": PURPOSE, "source": DELIVERED}) + "\n"
