"""The page of flags and contradictions, and settling them."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from core.views.base import PageRequest, go_to, page_of, project_page
from knowledge.queries import open_flags_on
from review.actions.settling import ACTIONS, settle_dispute
from review.cards import cards_of
from review.forms import ShownField, valid
from review.queries import disputed_items
from review.queue.listing import counts_for, served_conflicts
from review.requests import waiting_about

DISPUTES_A_PAGE = 20


class ResolutionForm(forms.Form):
    action = forms.ChoiceField(choices=[(name, name) for name in ACTIONS])
    other = forms.UUIDField(required=False)
    shown = ShownField(required=False)
    # The item that a flag calls the same, which matters only if it is the one to keep.
    duplicate = ShownField(required=False)


@project_page
def disputes(request: PageRequest) -> HttpResponse:
    actor = request.actor
    page = page_of(request, disputed_items(actor), DISPUTES_A_PAGE)
    flags = open_flags_on(actor, page.rows)
    others = served_conflicts(actor, page.rows)
    cards = cards_of(actor, list(waiting_about(*page.rows)))
    rows = [
        (
            item,
            [flag for flag in flags[item.id] if not flag.publication_id],
            [flag for flag in flags[item.id] if flag.publication_id],
            [
                card
                for card in cards
                if card.request.item == item and card.request.other not in others[item.id]
            ],
            [
                (other, [card for card in cards if set(card.items) == {item, other}])
                for other in others[item.id]
            ],
        )
        for item in page.rows
        if flags[item.id] or others[item.id]
    ]
    context = {"page": page, "rows": rows, "tab": "flagged", "counts": counts_for(actor)}
    return render(request, "review/disputes.html", context)


@require_POST
@project_page
def resolve(request: PageRequest, id: UUID) -> HttpResponse:
    chosen = valid(ResolutionForm(request.POST))
    flag_ids = [int(flag) for flag in request.POST.getlist("flag") if flag.isdecimal() and len(flag) < 19]
    shown = chosen["shown"] | {key: claim for key, claim in chosen["duplicate"].items() if key == id}
    messages.success(
        request, settle_dispute(request.actor, id, chosen["action"], chosen["other"], shown, flag_ids)
    )
    return go_to(request, "disputes")
