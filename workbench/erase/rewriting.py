"""Blacks out the followed project's erased texts in one row. Callers hold the project's locks.

Most rows just change. Those that are signed, content-addressed or quoted have a function in REWRITERS.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Model

from core import identities
from core.identities import Identity
from core.marks import BLACK
from core.redaction.erased import black_out, black_out_cut, found_in
from knowledge.models import Claim, Delivery, Endorsement, Evidence, Gap, Retirement, SignedRecord
from packs.cids import brief_cid
from packs.models import Rendering
from packs.trials.actions.purging import empty_tasks, purge_briefs, purge_outputs
from packs.trials.models import Brief, Task
from review.models import Verdict
from traces.erasing import id_after
from traces.models import Conversation, Message, Trace
from workbench.erase.columns import tables, texts_in, with_texts
from workbench.erase.items import erase_from_item

# These hold a conversation's `external_id`, or several, one a line.
_IDS = {
    Conversation: "external_id",
    Message: "copied_from",
    Delivery: "conversation_key",
    Trace: "external_id others",
}
_CONTEXTS = {Endorsement: "endorsement", Retirement: "retirement", Verdict: "verdict"}


def rewrite(row: Model) -> None:
    rewriter: Callable[[Any], None] = REWRITERS.get(type(row)) or _columns
    rewriter(row)


def black_out_unsaved(row: Model) -> None:
    """What is signed or content-addressed was redacted before that, and must not change after."""
    if type(row) in tables() and type(row) not in REWRITERS:
        vars(row).update(_changes(row))


def _changes(row: Model) -> dict[str, Any]:
    ids, deferred = _IDS.get(type(row), "").split(), row.get_deferred_fields()
    values = {
        column: getattr(row, column) for column in tables()[type(row)].columns if column not in deferred
    }
    text_after = partial(black_out_cut, found=found_in(texts_in(list(values.values()))))
    changed = {
        column: with_texts(value, _ids if column in ids else text_after) for column, value in values.items()
    }
    return {column: value for column, value in changed.items() if value != values[column]}


def _ids(text: str) -> str:
    by_line = "\n".join(map(id_after, text.split("\n")))
    return id_after(by_line)


def _columns(row: Model, **more: Any) -> None:
    changes, stored = _changes(row) | more, type(row)._base_manager.filter(pk=row.pk)
    try:
        with transaction.atomic():
            stored.update(**changes)
    except IntegrityError:
        # Two names that differed only in erased text must still differ.
        stored.update(**{column: with_texts(value, _made_unique) for column, value in changes.items()})


def _made_unique(name: str) -> str:
    mark = uuid.uuid4().hex[:4]
    return name.replace(BLACK * len(mark), mark, 1) if BLACK in name else f"{name}~{mark}"


def _message(message: Message) -> None:
    """A quote or a title may hold only a part of the text, and so would not be found by itself."""
    text = black_out(message.text)
    _columns(message)
    quotes: dict[Any, dict[int, str]] = defaultdict(dict)
    for evidence in message.evidence.all():
        is_placed = message.text.startswith(evidence.quote, evidence.start)
        start = evidence.start if is_placed else message.text.find(evidence.quote)
        if start >= 0 and (quote := text[start : start + len(evidence.quote)]) != evidence.quote:
            quotes[evidence.item_id][evidence.id] = quote
    for item_id, changed in quotes.items():
        erase_from_item(item_id, changed)
    conversation = Conversation.objects.filter(id=message.conversation_id)
    title = conversation.values_list("title", flat=True).get()
    if (after := black_out_cut(title, found_in([message.text]))) != title:
        conversation.update(title=after)


def _part_of_item(row: Claim | Evidence) -> None:
    erase_from_item(row.item_id)
    if isinstance(row, Evidence):
        row.refresh_from_db()
        _columns(row)


def _signed(record: SignedRecord) -> None:
    """Signed again for the same signer, with the key that the server holds for them. Only the reason differs."""
    key = record.key
    signer = Identity(key.kind, key.project_id, key.user_id, key.agent)
    signed = identities.sign(signer, _CONTEXTS[type(record)], **with_texts(record.body, black_out))
    columns = signed.columns
    if isinstance(record, Verdict) and record.retraction:
        fields = record.retraction["body"] | {"verdict": columns["signature"]}
        columns["retraction"] = identities.sign(signer, "retraction", **fields).envelope
    _columns(record, **columns)


def _brief(brief: Brief) -> None:
    """A trial's signed result names the brief's CID, so a brief that was used gives way to a copy."""
    changes = _changes(brief)
    vars(brief).update(changes)
    if changes.keys() - {"name"}:
        brief.cid = brief_cid(brief.prompt, brief.checks, brief.rubric)
        if Task.objects.filter(brief=brief).exists():
            purge_briefs(Brief.objects.filter(id=brief.id))
            brief.id = uuid.uuid4()
    brief.save()


def _task(task: Task) -> None:
    """An answer is signed by its CID, which stays with its score."""
    if "output" in _changes(task):
        empty_tasks(Task.objects.filter(id=task.id))
        task.refresh_from_db()
    _columns(task)


def _rendering(rendering: Rendering) -> None:
    stored = Rendering.objects.filter(id=rendering.id)
    if rendering.pack.cited:
        purge_outputs(stored)
        stored.update(markdown="")
    else:
        stored.delete()


def _gap(gap: Gap) -> None:
    """As if dismissed. Deleting a table's last rows would leave their samples in PostgreSQL's statistics."""
    Gap.objects.filter(id=gap.id).update(text="", is_shared=False, key=uuid.uuid4().hex[:16])


REWRITERS: dict[type[Model], Callable[[Any], None]] = {
    Message: _message,
    Claim: _part_of_item,
    Evidence: _part_of_item,
    **dict.fromkeys(_CONTEXTS, _signed),
    Brief: _brief,
    Task: _task,
    Rendering: _rendering,
    Gap: _gap,
}
