"""Each thing that is due, in words, with what this person may do about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.text import Truncator

from core.access import Actor
from core.roles import Ability
from core.versions import version_of
from knowledge.gaps.queries import likely_answers
from knowledge.models import Endorsement, Item, Tier
from knowledge.queries import open_flags_on
from memory.models import Resource
from memory.queries.resources import as_seen
from packs.actions.packs import may_keep
from packs.models import Pack
from packs.trials.models import Trial
from recurrence.queries import Case, cases_of
from review.actions.editing import may_manage
from review.models import Promotion
from review.requests import waiting_about

MOST_FLAGS = 3


@dataclass
class Row:
    # item, pack, trial, gap or resource.
    subject: str
    id: str
    title: str
    # Why it is listed.
    reason: str
    # Its page, if it has one.
    path: str
    actions: list[str]
    text: str = ""
    # The wording and the flags that were shown, so that an action is of those.
    claim_id: str = ""
    version: str = ""
    flag_ids: list[int] = field(default_factory=list)
    pack_id: str = ""


Describe = Callable[[Actor, Sequence[Any]], list[Row]]


def dated(words: str) -> Describe:
    """For items whose reason is these words and their `since`."""
    return lambda actor, items: _item_rows(actor, items, [f"{words} {_day(item.since)}." for item in items])


def repeated(outcome: str) -> Describe:
    def reason(case: Case) -> str:
        commonest = [max(case.reasons, key=case.reasons.__getitem__).label] if case.reasons else []
        return " ".join([f"Said again in {case.count:,} conversation{pluralize(case.count)}.", *commonest])

    return lambda actor, items: _item_rows(actor, items, list(map(reason, cases_of(actor, items, outcome))))


def contested_rows(actor: Actor, items: Sequence[Item]) -> list[Row]:
    flags, is_reviewer = open_flags_on(actor, items), actor.can(Ability.REVIEW)
    shown = [flags[item.id][:MOST_FLAGS] for item in items]
    # Only reviewers are shown every flag.
    unflagged = f"It contradicts another approved item{'' if is_reviewer else ', or is flagged'}."
    rows = _item_rows(actor, items, [" ".join(map(_flag, some)) or unflagged for some in shown])
    for row, some in zip(rows, shown, strict=True):
        row.flag_ids = [flag.id for flag in some]
        if is_reviewer and not some:
            # Confirming one side would settle nothing.
            row.actions[0] = "compare"
        elif some and all(flag.publication_id for flag in some):
            # The team's own wording is not in question, and only the Flagged page acts on an entry alone.
            row.title, row.text, row.actions = some[0].claim.title, some[0].claim.content, ["compare"]
    return rows


def pack_rows(actor: Actor, packs: Sequence[Pack]) -> list[Row]:
    return [
        Row(
            "pack",
            str(pack.id),
            pack.name,
            f"Expires {pack.expires_at:%Y-%m-%d %H:%M} UTC.",
            _page(actor, "pack", pack.id),
            _pack_actions(actor, pack, "reconfirm"),
            pack.description,
            pack_id=str(pack.id),
        )
        for pack in packs
    ]


def trial_rows(actor: Actor, trials: Sequence[Trial]) -> list[Row]:
    return [
        Row(
            "trial",
            str(trial.id),
            trial.rendering.pack.name,
            f"Failed on {_day(trial.finished_at or trial.created_at)}. {trial.reason}",
            _page(actor, "trial", trial.id),
            _pack_actions(actor, trial.rendering.pack, "retry"),
            pack_id=str(trial.rendering.pack_id),
        )
        for trial in trials
    ]


def gap_rows(actor: Actor, gaps: Sequence[Any]) -> list[Row]:
    answers = likely_answers(actor, [gap["key"] for gap in gaps])

    def row(gap: Any) -> Row:
        people = f" by {gap['people']:,} people" if gap["people"] > 1 else ""
        reason = (
            f"Asked {gap['asked']:,} time{pluralize(gap['asked'])}{people}, last on {_day(gap['last_at'])}."
        )
        actions = _those(write=actor.can(Ability.CONTRIBUTE), share=bool(gap["unshared"]), dismiss=True)
        reason += " Reported to reviewers." if gap["reports"] else ""
        if not (answer := answers.get(gap["key"])):
            return Row("gap", gap["key"], gap["words"], reason, "", actions)
        reason += f" If “{answer.claim.title}” answers it, dismiss it."
        path = _page(actor, "item", answer.id)
        return Row("gap", gap["key"], gap["words"], reason, path, actions, answer.claim.content)

    return list(map(row, gaps))


def resource_rows(actor: Actor, resources: Sequence[Resource]) -> list[Row]:
    rows = []
    for seen in as_seen(actor, resources):
        one = seen.resource
        reason = f"Last checked on {_day(one.checked_at)}." if one.checked_at else "Never checked."
        reason += f" Refresh: {seen.refresh}" if seen.refresh else ""
        path = _page(actor, "resource", one.id)
        rows.append(Row("resource", str(one.id), one.uri, reason, path, [], seen.description))
    return rows


def _item_rows(actor: Actor, items: Sequence[Item], reasons: Sequence[str]) -> list[Row]:
    waiting = Promotion.objects.filter(item__in=items, status=Promotion.Status.PENDING, is_revision=True)
    revised = set(waiting.values_list("item", flat=True))
    notes = dict.fromkeys(revised, " A new wording waits for review.")
    for request in waiting_about(*items) if actor.can(Ability.REVIEW) else ():
        notes[request.item_id] = f"{notes.get(request.item_id, '')} A request to {request.in_words} waits."
    return [
        Row(
            "item",
            str(item.id),
            item.claim.title,
            reason + notes.get(item.id, ""),
            _page(actor, "item", item.id),
            _item_actions(actor, item, is_revised=item.id in revised),
            item.claim.content,
            item.claim_id,
            version_of(item.state),
        )
        for item, reason in zip(items, reasons, strict=True)
    ]


def _item_actions(actor: Actor, item: Item, *, is_revised: bool) -> list[str]:
    if not actor.can(Ability.CONTRIBUTE):
        return []
    may_move = may_manage(actor, item) and (item.tier == Tier.LOCAL or not actor.agent)
    if item.status == Item.Status.ARCHIVED:
        return _those(restore=may_move)
    return _those(reconfirm=True, revise=not is_revised, archive=may_move)


def _pack_actions(actor: Actor, pack: Pack, first: str) -> list[str]:
    return (
        [first, *_those(revise=True, archive=may_keep(actor, pack))] if actor.can(Ability.CONTRIBUTE) else []
    )


def _those(**allowed: bool) -> list[str]:
    return [action for action, is_allowed in allowed.items() if is_allowed]


def _flag(flag: Endorsement) -> str:
    who = "in the commons" if flag.publication_id else f"by {flag.key.label}"
    basis = f": “{Truncator(' '.join(flag.basis.split())).chars(300)}”" if flag.basis else "."
    return f"Flagged{f' as {flag.reason}' if flag.reason else ''} {who}{basis}"


def _day(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d}"


def _page(actor: Actor, name: str, id: Any) -> str:
    return reverse(name, args=[actor.project.slug, id])
