"""The page of flags and contradictions, and settling them."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from core.views.base import PageRequest, go_to, page_of, project_page
from knowledge.models import Item
from knowledge.queries import open_flags_on
from review.actions import resolving
from review.actions.editing import change_item
from review.actions.triage import as_shown
from review.forms import ShownField, valid
from review.queries import disputed_items
from review.queue.listing import counts_for, served_conflicts

DISPUTES_A_PAGE = 20


class ResolutionForm(forms.Form):
    action = forms.ChoiceField(
        choices=[(name, name) for name in ("dismiss", "archive", "keep_both", "supersede")]
    )
    other = forms.UUIDField(required=False)
    shown = ShownField(required=False)


@project_page
def disputes(request: PageRequest) -> HttpResponse:
    actor = request.actor
    page = page_of(request, disputed_items(actor), DISPUTES_A_PAGE)
    flags = open_flags_on(actor, page.rows)
    others = served_conflicts(actor, page.rows)
    rows = [
        (item, flags[item.id], others[item.id]) for item in page.rows if flags[item.id] or others[item.id]
    ]
    context = {"page": page, "rows": rows, "tab": "flagged", "counts": counts_for(actor)}
    return render(request, "review/disputes.html", context)


@require_POST
@project_page
@transaction.atomic
def resolve(request: PageRequest, id: UUID) -> HttpResponse:
    actor, chosen = request.actor, valid(ResolutionForm(request.POST))
    as_shown(actor, chosen["shown"])
    match chosen["action"]:
        case "dismiss":
            shown = [
                int(flag) for flag in request.POST.getlist("flag") if flag.isdecimal() and len(flag) < 19
            ]
            resolving.dismiss_flags(actor, id, shown)
        case "archive":
            change_item(actor, id, status=Item.Status.ARCHIVED, reason="Archived after a flag.")
        case "keep_both":
            resolving.keep_both(actor, id, chosen["other"])
        case "supersede":
            resolving.supersede(actor, id, chosen["other"])
    messages.success(request, "Settled.")
    return go_to(request, "disputes")
