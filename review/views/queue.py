"""The review queue."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import push_url

from core.errors import Conflict
from core.roles import Ability
from core.views.base import PageRequest, go_to, page_of, project_page
from knowledge.forms import WordingForm
from knowledge.models import Tier
from knowledge.queries import grounds_of
from knowledge.trust import trust_of
from review.actions.deciding import LONGEST_BASIS, decide
from review.actions.nominating import nominate
from review.commons.screening import private_details
from review.forms import valid
from review.models import Adoption, Verdict
from review.queries import disputed_items, has_decided, is_barred_from, items_to_nominate, queue_for

LISTED = 100
OUTCOMES = {
    "accepted": "Approved",
    "rejected": "Rejected",
    "pending": "Approved, and waiting for another reviewer",
}


class VerdictForm(forms.Form):
    verdict = forms.ChoiceField(choices=Verdict.Choice.choices)
    claim_id = forms.CharField()
    basis = forms.CharField(required=False, max_length=LONGEST_BASIS)
    # Where to go on from, so that what was skipped stays skipped.
    following = forms.UUIDField(required=False)


@project_page
def queue(request: PageRequest, id: UUID | None = None) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    return _queue(request, id) if request.actor.can(Ability.REVIEW) else go_to(request, "my-items")


@require_POST
@project_page
def verdict(request: PageRequest, id: UUID) -> HttpResponse:
    decision = valid(VerdictForm(request.POST))
    following = decision.pop("following")
    edit = valid(WordingForm(request.POST))["wording"] if "content" in request.POST else None
    try:
        promotion = decide(request.actor, id, **decision, edit=edit)
        messages.success(request, f"{OUTCOMES[promotion.status]}: {promotion.claim.title}")
    except Conflict as conflict:
        if edit:
            raise
        messages.error(request, conflict.detail)
        following = id if conflict.code in ("wording_changed", "private_details") else following
    return _queue(request, following) if request.htmx else go_to(request, "queue")


@project_page
def my_items(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    if chosen := request.POST.getlist("item"):
        for item_id in chosen:
            nominate(request.actor, item_id, "team")
        messages.success(request, f"Nominated {len(chosen)} for review.")
        return go_to(request, "my-items")
    return render(
        request, "review/my_items.html", {"page": page_of(request, items_to_nominate(request.actor))}
    )


def _queue(request: PageRequest, wanted: UUID | None) -> HttpResponse:
    actor = request.actor
    pending = queue_for(actor).select_related("item__goal_version__goal")
    listed = list(pending[:LISTED])
    shown = (pending.filter(id=wanted).first() if wanted else None) or next(iter(listed), None)
    context = {
        "listed": listed,
        "waiting": pending.count(),
        "own": items_to_nominate(actor).count(),
        "disputed": disputed_items(actor).count(),
        "shown": shown,
    }
    address = reverse("queue", args=[actor.project.slug])
    if shown:
        place = listed.index(shown) if shown in listed else -1
        context |= {
            "previous": listed[place - 1] if place > 0 else None,
            "following": listed[place + 1] if place + 1 < len(listed) else None,
            "grounds": grounds_of(actor, shown.item),
            "form": (form := WordingForm.of(shown.claim)),
            "barred": is_barred_from(actor, shown),
            "decided": has_decided(actor, shown),
            "adoption": Adoption.objects.filter(item=shown.item_id).first(),
        }
        if shown.tier == Tier.COMMONS:
            context["details"] = private_details(shown.item, shown.claim.wording)
            context["trust"] = trust_of([shown.item])[shown.item_id]
            del form.fields["refs"]
        address += f"/{shown.id}"
    if not request.htmx:
        return render(request, "review/queue.html", context)
    response = render(request, "review/queue.html#swap", context)
    return push_url(response, address) if shown or request.method == "POST" else response
