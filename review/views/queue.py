"""The review queue: the list, the open item, and what is like it."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django_htmx.http import push_url, replace_url

from core.roles import Ability
from core.versions import version_of
from core.views.base import PageRequest, go_to, project_page
from goals.queries import goals_for
from knowledge.actions.evidence import repetition_in
from knowledge.forms import WordingForm
from knowledge.models import Tier
from knowledge.queries import evidence_for, grounds_of
from knowledge.trust import trust_of
from review.actions.undoing import last_decision
from review.commons.queries import entry_of
from review.commons.screening import private_details
from review.forms import valid
from review.models import Adoption, Promotion
from review.queries import (
    get_promotion,
    has_decided,
    has_extras,
    is_barred_from,
    promotions_for,
    promotions_with,
)
from review.queue import listing
from review.queue.placing import values_of
from review.quorum import is_stuck
from review.requests import waiting_requests
from review.rivals import count_choices, rivals_of
from review.stances import stances_on

LISTED = 40
REQUESTS_LISTED = 3
PANELS = ("edit", "reject", "merge")
# On the keys 1 to 4. They reach the goal's next extractions as they are worded here.
REASONS = ("Only for that task", "Wrong", "Too vague", "Common knowledge")


class SelectionForm(forms.Form):
    tier = forms.ChoiceField(required=False, choices=[(tier, tier) for tier in (Tier.TEAM, Tier.COMMONS)])
    goal = forms.UUIDField(required=False)
    tag = forms.CharField(required=False, max_length=200)
    source = forms.CharField(required=False, max_length=200)
    # The promotion at the top of the list, when that is not the queue's first.
    start = forms.UUIDField(required=False)


class PicksForm(forms.Form):
    pick = forms.Field(required=False)

    def clean_pick(self) -> list[UUID]:
        return list(
            dict.fromkeys(forms.UUIDField().clean(pick) for pick in self.cleaned_data["pick"][:LISTED])
        )


@project_page
def queue(request: PageRequest, id: UUID | None = None) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    if not request.actor.can(Ability.REVIEW):
        return go_to(request, "my-items")
    wanted = get_promotion(request.actor, id) if id else None
    if wanted and wanted.status != Promotion.Status.PENDING:
        messages.info(request, f"Already {wanted.status}: {wanted.claim.title}")
    return show_queue(request, wanted)


@project_page
def chosen(request: PageRequest) -> HttpResponse:
    """The ticked items in full, so that a bulk decision too is on words that were shown."""
    request.actor.require(Ability.REVIEW)
    picks = valid(PicksForm({"pick": request.GET.getlist("pick")}))["pick"]
    picked = listing.with_conflicts(
        promotions_with(request.actor, id__in=picks).annotate(has_extras=has_extras())
    ).in_bulk()
    still = [picked[id] for id in picks if id in picked and picked[id].status == Promotion.Status.PENDING]
    return show_queue(request, chosen=still)


@project_page
def similar(request: PageRequest, id: UUID) -> HttpResponse:
    request.actor.require(Ability.REVIEW)
    shown, query = get_promotion(request.actor, id), request.GET.get("q", "").strip()[:1000]
    found = listing.similar_to(request.actor, shown.item, query)
    context = {"shown": shown, "found": found, "q": query, "typed": request.GET.get("q", "")}
    return render(request, "review/similar.html", context)


def show_queue(
    request: PageRequest,
    at: Promotion | None = None,
    *,
    onward: bool = False,
    chosen: Sequence[Promotion] = (),
    **typed: Any,
) -> HttpResponse:
    """Opens `at`, or the next to decide if it is no longer pending or `onward` is set.

    `typed` is what the reviewer had entered in a form that was refused.
    """
    actor = request.actor
    asked, counts = valid(SelectionForm(request.GET)), listing.counts_for(actor)
    mark = at or next(iter(chosen), None)
    tier = (
        mark.tier
        if mark
        else asked["tier"] or (Tier.COMMONS if counts.commons and not counts.team else Tier.TEAM)
    )
    filters = {name: asked[name] for name in ("goal", "tag", "source") if asked[name]}
    pending = listing.narrowed(actor, tier, **filters)
    start = asked["start"] and promotions_for(actor).filter(id=asked["start"]).first()
    rows = _rows_from(pending, start)
    shown = at if at and at.status == Promotion.Status.PENDING and not onward else None
    if not (shown or chosen) and (rows or start):
        shown = _next_to_decide(request, pending, at)
    if shown and shown not in rows[:LISTED]:
        start, rows = shown, _rows_from(pending, shown)
    selection = filters | ({"tier": tier} if tier == Tier.COMMONS else {})
    query = _query(selection | ({"start": start.id} if start else {}))
    base = reverse("queue", args=[actor.project.slug])
    address = request.get_full_path() if chosen else f"{base}/{shown.id}{query}" if shown else base + query
    if request.method == "POST" and not request.htmx and not typed:
        return redirect(address)
    if request.htmx and request.htmx.trigger == "watching" and not shown:
        return HttpResponse(status=204)
    context = {
        "base": base,
        "query": query,
        "from_top": _query(selection),
        "start": start,
        "tab": tier,
        "counts": counts,
        "filters": filters,
        "goals": goals_for(actor),
        "tags": values_of(rows, "tag"),
        "sources": values_of(rows, "source"),
        "listed": rows[:LISTED],
        "more": rows[LISTED:],
        "last": last_decision(actor),
        "requests": waiting_requests(actor)[:REQUESTS_LISTED] if counts.requests else (),
        **(_open(request, shown, pending, rows) if shown else _together(request, chosen)),
        **typed,
    }
    if not request.htmx:
        return render(request, "review/queue.html", context)
    response = render(request, "review/queue.html#swap", context)
    return (push_url if request.htmx.boosted or chosen else replace_url)(response, address)


def _query(fields: dict[str, Any]) -> str:
    return f"?{urlencode(fields)}" if fields else ""


def _next_to_decide(
    request: PageRequest, pending: QuerySet[Promotion], at: Promotion | None
) -> Promotion | None:
    """What was skipped comes round again at the end."""
    mine = listing.decidable(request.actor, pending)
    return (listing.after(mine, at).first() if at else None) or mine.first() or pending.first()


def _rows_from(pending: QuerySet[Promotion], start: Promotion | None) -> list[Promotion]:
    rows = listing.after(pending, start, inclusive=True) if start else pending
    needed = ("project", "is_revision", "is_disagreed", "facets", "claim__title", "claim__content")
    return list(
        listing.with_program_text(listing.with_conflicts(rows))
        .select_related(None)
        .select_related("claim")
        .only(*needed)[: LISTED + 1]
    )


def _together(request: PageRequest, chosen: Sequence[Promotion]) -> dict[str, Any]:
    quotes = evidence_for(request.actor, [promotion.item for promotion in chosen], as_admin=False)
    return {
        "chosen": [(promotion, quotes[promotion.item_id]) for promotion in chosen],
        "picked": {promotion.id for promotion in chosen},
        "approvable": [row for row in chosen if not (vars(row)["conflicts"] or vars(row)["has_extras"])],
    }


def _open(
    request: PageRequest, shown: Promotion, pending: QuerySet[Promotion], rows: list[Promotion]
) -> dict[str, Any]:
    actor, item = request.actor, shown.item
    grounds = grounds_of(actor, item)
    rivals = rivals_of(shown)
    their_quotes = evidence_for(actor, rivals, as_admin=False)
    place = rows.index(shown) if shown in rows else -1
    # An edit that was undone is offered again, as it is usually undone to be mended.
    undone = [
        verdict
        for verdict in shown.verdicts.all()
        if verdict.is_edit and verdict.retraction and verdict.reviewer_id == actor.user.id
    ]
    form = WordingForm.of(undone[-1].claim if undone else shown.claim)
    context = {
        "shown": shown,
        "panel": request.GET["panel"] if request.GET.get("panel") in PANELS else "decide",
        "reasons": REASONS,
        "previous": rows[place - 1] if place > 0 else listing.before(pending, shown).first(),
        "following": rows[place + 1] if place + 1 < len(rows) else None,
        "grounds": grounds,
        "rivals": [(rival, their_quotes[rival.id][:1]) for rival in rivals],
        "repetition": repetition_in(item),
        "shown_sources": values_of([shown], "source"),
        "form": form,
        "stuck": is_stuck(shown),
        "barred": is_barred_from(actor, shown),
        # An approver can choose again while there is something to agree on, or enough approvals to end it.
        "waits": has_decided(actor, shown) and not rivals and shown.approvals < shown.approvals_needed,
        "is_disagreed": len(count_choices(shown, rivals)) > 1,
        "stances": (stances := stances_on(shown, rivals)),
        "others_stances": {name: stance for name, stance in stances.items() if name != actor.user.username},
        "entry": entry_of(item) if item.tier == Tier.COMMONS else None,
        "adoption": Adoption.objects.filter(item=item).first(),
    }
    # When any of this changes, queue.js gives the reviewer a moment to read it.
    context["on_screen"] = version_of(
        {"claims": [shown.claim_id, *(rival.claim_id for rival in rivals)], "stances": stances}
    )
    if shown.tier == Tier.COMMONS:
        context |= {"details": private_details(item, shown.claim.wording), "trust": trust_of([item])[item.id]}
    return context
