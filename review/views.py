"""The review queue."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import push_url

from core.errors import Conflict, Invalid
from core.roles import Ability
from core.views.base import PageRequest, go_to, page_of, project_page
from knowledge.forms import WordingForm
from knowledge.queries import grounds_of
from review.actions.deciding import LONGEST_BASIS, decide
from review.actions.nominating import nominate
from review.models import Verdict
from review.queries import is_barred_from, items_to_nominate, queue_for

LISTED = 100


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
    decision = _valid(VerdictForm(request.POST))
    following = decision.pop("following")
    edit = _valid(WordingForm(request.POST))["wording"] if "content" in request.POST else None
    try:
        promotion = decide(request.actor, id, **decision, edit=edit)
        messages.success(
            request,
            f"{'Approved' if promotion.status == 'accepted' else 'Rejected'}: {promotion.claim.title}",
        )
    except Conflict as conflict:
        if edit:
            raise
        messages.error(request, conflict.detail)
        following = id if conflict.code == "wording_changed" else following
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
        "shown": shown,
    }
    address = reverse("queue", args=[actor.project.slug])
    if shown:
        place = listed.index(shown) if shown in listed else -1
        context |= {
            "previous": listed[place - 1] if place > 0 else None,
            "following": listed[place + 1] if place + 1 < len(listed) else None,
            "grounds": grounds_of(actor, shown.item),
            "form": WordingForm.of(shown.claim),
            "barred": is_barred_from(actor, shown),
        }
        address += f"/{shown.id}"
    if not request.htmx:
        return render(request, "review/queue.html", context)
    response = render(request, "review/queue.html#swap", context)
    return push_url(response, address) if shown or request.method == "POST" else response


def _valid(form: forms.Form) -> dict:
    if not form.is_valid():
        raise Invalid(" ".join(f"{name.strip('_')}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data
