"""Scoring a dry run against known answers."""

import os
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

import pydantic

from core.errors import Invalid
from core.speakers import Kind, Speaker
from extraction.pipeline.scoring import Label, Scored, plain, score
from extraction.pipeline.shapes import Finding, Turn
from gleanwell.cli.client import Client
from gleanwell.cli.output import warn
from gleanwell.cli.traces.importer import Report, read_all


class LabelLine(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(str_strip_whitespace=True)

    file: str
    quote: str
    strength: Literal["must", "may"] = "must"
    topic: str = ""

    @pydantic.field_validator("quote")
    @classmethod
    def _has_words(cls, quote: str) -> str:
        if not plain(quote):
            raise ValueError("it is empty")
        return quote

    @pydantic.field_validator("strength", mode="before")
    @classmethod
    def _in_any_case(cls, strength: object) -> str:
        return str(strength or "must").strip().lower()

    @pydantic.field_validator("topic", mode="before")
    @classmethod
    def _may_be_left_out(cls, topic: object) -> str:
        return plain(str(topic or ""))


@dataclass
class Answers:
    conversation_ids: list[str]
    labels: list[Label] = field(default_factory=list)
    # With past verdicts, an item is wrong only if it quotes one of these messages. Nobody has judged the rest.
    rejected_messages: set[str] | None = None
    # Labels whose quote is in no message of their transcript. No model could find them, so they are not scored.
    not_in_transcript: list[dict[str, Any]] = field(default_factory=list)


def from_labels(client: Client, path: Path, more: list[Path]) -> Answers:
    lines = _read_labels(path)
    # The labels are UTF-8 whatever the locale is, and so are the names of files.
    named = {line.file: (path.parent / os.fsdecode(line.file.encode())).resolve() for line in lines.values()}
    report = Report()
    external_ids: dict[Path, list[str]] = defaultdict(list)
    for file, conversations in read_all([*named.values(), *(other.resolve() for other in more)], report):
        external_ids[file] += [conversation.external_id for conversation in conversations]
    report.show_problems()
    if report.failed or not all(external_ids.get(file) for file in named.values()):
        raise Invalid(f"Not every transcript could be read. Files are looked for beside {path}.")
    answers = Answers([_stored_id(client, ids[0], file) for file, ids in external_ids.items() if ids])

    @cache
    def stored(external_id: str, file: Path) -> tuple[str, list[str]]:
        conversation_id = _stored_id(client, external_id, file)
        messages = client.list_all(f"conversations/{conversation_id}/messages")
        return conversation_id, [plain(message["text"]) for message in messages]

    for number, line in lines.items():
        file, quote = named[line.file], plain(line.quote)
        for conversation_id, texts in (stored(external_id, file) for external_id in external_ids[file]):
            if any(quote in text for text in texts):
                answers.labels.append(Label(conversation_id, line.quote, line.strength == "must", line.topic))
                answers.conversation_ids.append(conversation_id)
                break
        else:
            answers.not_in_transcript.append({"line": number, "file": line.file, "quote": line.quote})
    answers.conversation_ids = list(dict.fromkeys(answers.conversation_ids))
    return answers


def from_verdicts(client: Client, goal_id: str, limit: int) -> Answers:
    """The latest conversations with a decided item, among one's own and those without an owner."""
    me = client.get("me")["user"]
    quotes = defaultdict(list)
    for review in ("approved", "rejected"):
        for item in client.list_all("items", goal=goal_id, review=review):
            for evidence in item["evidence_refs"]:
                quotes[evidence["conversation_id"]].append((item, evidence))
    quotes.pop(None, None)
    readable = {one["id"] for one in client.list_all("conversations") if one["owner"] in (me, None)}
    latest = sorted(quotes.keys() & readable, key=lambda one: quotes[one][-1][0]["created_at"])[-limit:]
    if not latest:
        raise Invalid("No conversation that you can read has a reviewed item of this goal. Pass --labels.")
    decided = [(one, item, evidence) for one in latest for item, evidence in quotes[one]]
    return Answers(
        latest,
        [
            Label(one, said["quote"], topic=item["id"])
            for one, item, said in decided
            if item["review"] == "approved"
        ],
        # One that was merged into another is archived, and was not wrong.
        {
            said["message_id"]
            for _, item, said in decided
            if (item["review"], item["status"]) == ("rejected", "active")
        },
    )


def evaluate(client: Client, goal_id: str, answers: Answers, changes: dict[str, str]) -> dict[str, Any]:
    # Unsteered, as the rejections in the prompt would give away answers.
    body = {"conversation_ids": answers.conversation_ids, "steered": False, **changes}
    runs = _wait_for(client, client.post(f"goals/{goal_id}/dry-runs", body))
    failed = [run for run in runs if run["status"] == "failed"]
    result = score(
        {run["conversation_id"]: _outcome(run) for run in runs if run not in failed}, answers.labels
    )
    verdicts = [_verdict(item, answers) for item in result.items]
    judged = [verdict == "right" for verdict in verdicts if verdict != "unjudged"]
    return {
        "conversations": result.conversations,
        "tokens": sum(run["tokens"] for run in runs),
        "found": len(result.found),
        "missed": [label.quote for label in result.missed],
        "not_in_transcript": answers.not_in_transcript,
        "precision": sum(judged) / len(judged) if judged else None,
        "precision_first_20": sum(judged[:20]) / len(judged[:20]) if judged else None,
        "items": [
            {"verdict": verdict, "content": item.finding.content, "quote": item.finding.quote}
            for item, verdict in zip(result.items, verdicts, strict=True)
        ],
        "failed": [{"conversation_id": run["conversation_id"], "reason": run["reason"]} for run in failed],
    }


def _read_labels(path: Path) -> dict[int, LabelLine]:
    """By line number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise Invalid(f"Could not read {path} as UTF-8 text: {error}") from None
    lines = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                lines[number] = LabelLine.model_validate_json(line.strip())
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise Invalid(
                ": ".join([f"{path}, line {number}", *map(str, first["loc"]), first["msg"]])
            ) from None
    if not lines:
        raise Invalid(f"{path} holds no labels.")
    return lines


def _stored_id(client: Client, external_id: str, file: Path) -> str:
    if stored := client.get("conversations", external_id=external_id)["results"]:
        return str(stored[0]["id"])
    raise Invalid(f"{file} is not in the project. Run `gleanwell traces import` on it first.")


def _wait_for(client: Client, dry_run: dict[str, Any]) -> list[dict[str, Any]]:
    told, pause = "", 0.1
    while waiting := [run for run in dry_run["runs"] if run["status"] == "waiting"]:
        obstacle = next((run["reason"] for run in waiting if run["code"]), "")
        progress = f"Read {len(dry_run['runs']) - len(waiting)} of {len(dry_run['runs'])}. {obstacle}".strip()
        if progress != told and (obstacle or sys.stderr.isatty()):
            warn(told := progress)
        time.sleep(pause := min(pause * 2, 5))
        dry_run = client.get(f"dry-runs/{dry_run['id']}")
    return list(dry_run["runs"])


def _outcome(run: dict[str, Any]) -> tuple[list[Turn], list[Finding]]:
    findings = [Finding(**found) for found in run["log"]["found"]]
    texts: dict[int, str] = defaultdict(str)
    for passage in run["log"]["read"]:
        texts[int(passage["message_id"])] += passage["text"]
    turns = [
        Turn(one.turn_id, Speaker(one.speaker), Kind.TEXT, texts[one.turn_id] + one.quote) for one in findings
    ]
    return turns, findings


def _verdict(item: Scored, answers: Answers) -> str:
    if item.label:
        return "right"
    if answers.rejected_messages is None or str(item.finding.turn_id) in answers.rejected_messages:
        return "wrong"
    return "unjudged"
