"""Pages for disputes, the trail of decisions, policy and keys."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from core import identities
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page
from knowledge.actions.claims import space_of
from knowledge.actions.keys import rotate_key
from knowledge.models import Item, Tier
from knowledge.queries import open_flags_on
from review.actions import resolving
from review.actions.editing import change_item
from review.actions.policies import change_policy, get_policy
from review.actions.triage import as_shown
from review.forms import CommonsPolicyForm, ShownField, TeamPolicyForm, valid
from review.queries import disputed_items, promotions_for, with_verdicts
from review.queue.listing import counts_for, served_conflicts
from review.quorum import warning_about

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


@project_page
def trail(request: PageRequest) -> HttpResponse:
    promotions = with_verdicts(promotions_for(request.actor)).order_by("-created_at", "id")
    return render(
        request,
        "review/trail.html",
        {"page": page_of(request, promotions), "tab": "trail", "counts": counts_for(request.actor)},
    )


@project_page
def policy(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.ADMINISTER)
    shown = []
    for tier, shape in ((Tier.TEAM, TeamPolicyForm), (Tier.COMMONS, CommonsPolicyForm)):
        sent = request.POST if request.POST.get("tier") == tier else None
        current = get_policy(request.actor, tier)
        form = shape(sent, initial=vars(current), prefix=tier)
        shown.append((tier.value, form, warning_about(current)))
        if form.is_valid():
            with errors_on(form):
                change_policy(request.actor, tier.value, **form.cleaned_data)
                messages.success(request, "Saved.")
                return go_to(request, "policy")
    return render(request, "review/policy.html", {"forms": shown})


@project_page
def keys(request: PageRequest) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        rotate_key(actor, request.POST.get("key"))
        messages.success(request, "Key retired. What it signed still verifies.")
        return go_to(request, "keys")
    context = {"page": page_of(request, identities.keys_for(actor)), "space": space_of(actor.project.id)}
    return render(request, "review/keys.html", context)
