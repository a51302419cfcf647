"""Where a project's text may stand. Every text column of a table that leads to a project is searched, unless it is
declared here to hold no user's text. So a new column is covered without any change to this file.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.apps import apps
from django.db.models import CharField, Field, JSONField, Model, TextField

from core.models import Project
from core.signing.shapes import GLEANWELL, KNOWLEDGE

# Identifiers, digests, signatures and codes. A column with `choices` needs no line.
NO_USERS_TEXT = {
    "core.Erasure": "places conversation_ids item_ids",
    "core.JoinLink": "digest",
    "core.Key": "identity address succession agent",
    "core.Token": "digest ending",
    "extraction.Backfill": "waiting_code",
    "extraction.DryRun": "model",
    "extraction.PaidReply": "key",
    "extraction.Run": "code covered",
    "goals.GoalVersion": "model",
    "knowledge.Claim": "id signature fingerprint",
    "knowledge.Delivery": "rendering_cid",
    "knowledge.Embedding": "model",
    "knowledge.Endorsement": "signature",
    "knowledge.Evidence": "speaker",
    "knowledge.Gap": "key",
    "knowledge.Item": "type",
    "knowledge.PurgedQuote": "digest",
    "knowledge.PurgedWord": "key",
    "knowledge.Retirement": "signature",
    "memory.Resource": "hash",
    "memory.Snapshot": "hash",
    "packs.Dataset": "model",
    "packs.Pack": "cid ancestor_ids",
    "packs.Rendering": "cid",
    "review.Decision": "act",
    "review.Subscription": "key",
    "review.Verdict": "signature undo retraction choices",
    "traces.Conversation": "channel",
    "traces.Delivery": "id_digest",
    "traces.Message": "key speaker kind mark",
    "traces.Refusal": "code",
    "traces.Tombstone": "digest",
    "traces.Trace": "trace_id",
    "trials.Brief": "cid",
    "trials.Draft": "model",
    "trials.Task": "body signature input_cid output_cid marks judged_by",
    "trials.Trial": "body signature model judge cid",
    "workbench.Census": "figures measures",
    "workbench.Due": "kind",
}
# Bytes cannot be searched. A `sealed_` column holds a key, and needs no line.
BYTES = {
    "core.EmbeddingEndpoint.centre": "An average of vectors.",
    "core.Handout.encrypted_values": "Only the browser that sent the form can decrypt it.",
    "core.Submission.encrypted_reply": "Only the browser that sent the form can decrypt it.",
    "knowledge.Embedding.vector": "It is deleted with the wording that it was made from.",
    "traces.Journal.steps": "Ids, times and digests.",
}
# Tables that belong to no project: accounts, the server's own settings, and its counters.
OF_THE_INSTANCE = {
    *("auth.Group", "auth.Permission", "contenttypes.ContentType", "sessions.Session"),
    *("core.User", "core.SignInLink", "core.SignOn", "core.Attempts", "core.Handout", "core.Submission"),
    *("core.Project", "core.Endpoint", "core.EmbeddingEndpoint", "core.EndpointHealth"),
    *("core.Job", "core.Pulse", "core.Total"),
}
# What people call each table's text. Any other is shown under its model's name.
PLACES = {
    "Messages": "traces.Message",
    "Conversations' titles and ids": "traces.Conversation traces.Trace",
    "Quotes": "knowledge.Evidence",
    "Items' wordings and tags": "knowledge.Claim",
    "Reasons and notes": "knowledge.Item knowledge.Endorsement knowledge.Retirement review.Verdict"
    " review.Promotion review.ChangeRequest",
    "Commands": "memory.Command",
    "Resources and snapshots": "memory.Resource memory.Snapshot knowledge.Reference",
    "Imported passages, and details of items and tags": "memory.Origin memory.Tag review.Adoption",
    "Searches that found nothing": "knowledge.Gap",
    "Goals": "goals.Goal goals.GoalVersion",
    "Run logs and models' replies": "extraction.Run extraction.DryRun extraction.PaidReply extraction.Backfill",
    "Packs and renderings": "packs.Pack packs.Rendering",
    "Datasets": "packs.Dataset packs.Example",
    "Briefs and trials": "trials.Brief trials.Draft trials.Trial trials.Task",
    "Sources and webhooks": "traces.Source traces.Refusal traces.UnknownRecord traces.Webhook",
    "Servings": "knowledge.Delivery",
    "The admin log": "core.AuditEvent",
}
# Text is copied from these to the others, so they go first.
SOURCES = "traces.Conversation", "traces.Message", "knowledge.Claim", "knowledge.Evidence"
# In JSON, the values of these keys are the program's own, and in a signed record all but its reason.
_OWN_KEYS = {"kind", "speaker", "item_id"}
_SIGNED_TEXTS = {"basis", "reason", "statement", "topics", "refs"}
# A key of any other shape came from a user.
_FIELD_NAME = re.compile("[a-z_]+")


@dataclass(frozen=True)
class Table:
    model: type[Model]
    # The lookup that leads from a row to its project.
    to_project: str
    columns: tuple[str, ...]

    @property
    def label(self) -> str:
        return self.model._meta.label

    @property
    def place(self) -> str:
        named = (place for place, labels in PLACES.items() if self.label in labels.split())
        return next(named, str(self.model._meta.verbose_name_plural).capitalize())


@cache
def tables() -> dict[type[Model], Table]:
    found = [
        Table(model, path, columns)
        for model in apps.get_models()
        if (path := _path_to_project(model)) and (columns := tuple(text_columns(model)))
    ]
    found.sort(key=lambda table: (*SOURCES, table.label).index(table.label))
    return {table.model: table for table in found}


def text_columns(model: type[Model]) -> list[str]:
    declared = NO_USERS_TEXT.get(model._meta.label, "").split()
    return [field.name for field in model._meta.fields if _is_text(field) and field.name not in declared]


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from texts_in(inner)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if _is_users(key):
                yield key
            if not _is_own(key, value):
                yield from texts_in(inner)


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """The same value, with each of `texts_in` it changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [with_texts(inner, change) for inner in value]
    if isinstance(value, dict):
        return {
            change(key) if _is_users(key) else key: inner
            if _is_own(key, value)
            else with_texts(inner, change)
            for key, inner in value.items()
        }
    return value


def _is_users(key: object) -> bool:
    return isinstance(key, str) and not _FIELD_NAME.fullmatch(key)


def _is_own(key: str, record: dict[str, Any]) -> bool:
    is_signed = record.get("spec") in (KNOWLEDGE, GLEANWELL)
    return key not in _SIGNED_TEXTS if is_signed else key in _OWN_KEYS


def _is_text(field: Field) -> bool:
    return isinstance(field, CharField | TextField | JSONField) and not field.choices


def _path_to_project(model: type[Model]) -> str:
    """The shortest, by keys that are never empty. Empty if there is none."""
    paths: list[tuple[type[Model], list[str]]] = [(model, [])]
    seen = {model}
    for start, path in paths:
        for field in start._meta.fields:
            target = field.related_model
            if target is Project:
                return "__".join([*path, field.name])
            if isinstance(target, type) and not field.null and target not in seen:
                seen.add(target)
                paths.append((target, [*path, field.name]))
    return ""
