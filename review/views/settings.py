"""The settings pages for policy and keys."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from core import identities
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page, version_seen
from knowledge.actions.claims import space_of
from knowledge.actions.keys import rotate_key
from knowledge.models import Tier
from review.actions.policies import change_policy, get_policy
from review.forms import CommonsPolicyForm, TeamPolicyForm
from review.outcomes import outcome_of_policy
from review.quorum import warning_about


@project_page
def policy(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.ADMINISTER)
    shown = []
    for tier, shape in ((Tier.TEAM, TeamPolicyForm), (Tier.COMMONS, CommonsPolicyForm)):
        sent = request.POST if request.POST.get("tier") == tier else None
        current = get_policy(request.actor, tier)
        form = shape(sent, initial=vars(current), prefix=tier)
        shown.append((tier.value, form, warning_about(current), current.state))
        if form.is_valid():
            with errors_on(form):
                saved = change_policy(request.actor, tier.value, version_seen(request), **form.cleaned_data)
                messages.success(request, outcome_of_policy(saved))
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
