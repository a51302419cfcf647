"""A pasted text is counted first, and waits for a yes. No page shows the text, or carries it to the next."""

from collections import Counter
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters

from core import erasures
from core.access import Actor
from core.models import Erasure
from core.models.erasures import CONFIRMED
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page
from knowledge.models import Item
from traces.queries import is_open_to
from workbench.erase import actions


class TextForm(forms.Form):
    text = forms.CharField(
        label="The text to erase",
        help_text=f"From {actions.SHORTEST} to {actions.LONGEST:,} characters. Capitals and spacing do not matter.",
        widget=forms.Textarea({"rows": 3, "autocomplete": "off", "spellcheck": "false"}),
    )


@sensitive_post_parameters()
@project_page
def erase(request: PageRequest) -> HttpResponse:
    erased = actions.erasures_for(request.actor).filter(status__in=CONFIRMED)
    form = TextForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            return go_to(request, "erasure", actions.look_for(request.actor, form.cleaned_data["text"]).id)
    return render(request, "workbench/erase.html", {"form": form, "page": page_of(request, erased)})


@project_page
def erasure(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    if request.method == "POST" and request.POST.get("forget"):
        was_erased = actions.forget(actor, id).is_confirmed
        done = "That text will be stored if it arrives again." if was_erased else "Nothing was erased."
        messages.success(request, done)
        return go_to(request, "erase")
    if request.method == "POST":
        actions.confirm(actor, id)
        return go_to(request, "erasure", id)
    shown = actions.get_erasure(actor, id)
    context = {"erasure": shown, "places": Counter(shown.places).most_common(), **_listed(actor, shown)}
    if shown.status == Erasure.Status.COUNTED:
        context["refusal"] = actions.refusal_of(shown)
    return render(request, f"workbench/erasure.html{'#progress' if request.htmx else ''}", context)


def _listed(actor: Actor, erasure: Erasure) -> dict[str, Any]:
    """Another person's private titles are left out. The pages that they link to log an admin's reading."""
    black_out = erasures.recogniser_of([erasure]).black_out
    conversations = actor.project.conversations.filter(id__in=erasure.conversation_ids).select_related(
        "owner"
    )
    items = actor.project.items.filter(id__in=erasure.item_ids, purged_at=None).select_related(
        "claim", "owner"
    )
    return {
        "conversations": [
            (conversation, black_out(conversation.title) if is_open_to(actor, conversation.owner_id) else "")
            for conversation in conversations.order_by("created_at")
        ],
        "items": [
            (item, black_out(item.claim.title) if _is_open(actor, item) else "")
            for item in items.order_by("created_at")
        ],
    }


def _is_open(actor: Actor, item: Item) -> bool:
    return item.review != Item.Review.UNNOMINATED or is_open_to(actor, item.owner_id)
