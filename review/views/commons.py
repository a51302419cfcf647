"""The commons as a project sees it, and as the public does once that is turned on."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from core.errors import Invalid, NotFound, Problem
from core.identities import COMMONS, signer_of
from core.roles import Ability
from core.text import storable
from core.views.base import (
    PageRequest,
    errors_on,
    go_to,
    page_from,
    page_of,
    project_page,
    site_url,
    version_seen,
)
from core.views.refusals import refusal
from knowledge.actions.endorsing import Opinion
from knowledge.trust import commons_trust_of
from review.actions import following
from review.actions.publishing import endorse_entry, set_public
from review.commons.feed import write_page
from review.commons.queries import entries, get_latest_entry, search_entries, the_commons
from review.forms import OpinionForm, SubscriptionForm, valid

LONGEST_QUERY = 1000


@project_page
def browse(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.READ)
    return render(request, "review/commons.html", _listing(request))


@require_POST
@project_page
def endorse(request: PageRequest, id: UUID) -> HttpResponse:
    opinion = Opinion(**valid(OpinionForm(request.POST)))
    endorsement, _ = endorse_entry(request.actor, id, opinion, version_seen(request))
    messages.success(
        request, "Confirmed." if endorsement.verdict == "corroborate" else "Flagged for its reviewers."
    )
    return go_to(request, "commons")


@project_page
def settings(request: PageRequest) -> HttpResponse:
    actor, sent = request.actor, request.POST
    actor.require(Ability.ADMINISTER)
    form = SubscriptionForm(sent if "topics" in sent else None)
    if form.is_valid():
        with errors_on(form):
            subscription, _ = following.subscribe(actor, **form.cleaned_data)
            topics = ", ".join(subscription.topics) or "every topic"
            messages.success(request, f"Subscribed to {topics}. The entries will join the queue.")
    elif "public" in sent:
        set_public(actor, bool(sent["public"]))
        messages.success(request, f"The commons is now {'public' if sent['public'] else 'private'}.")
    elif "read" in sent:
        following.read_soon(actor, sent["read"])
        messages.success(request, "The commons will be read in a moment.")
    elif "remove" in sent:
        following.remove_topic(actor, sent.get("subscription", ""), sent["remove"])
        messages.success(request, f"Removed {sent['remove']}. The items that it brought stay.")
    elif "stop" in sent:
        following.unsubscribe(actor, sent["stop"], version_seen(request))
        messages.success(request, "Unsubscribed. The items that it brought stay.")
    if sent and not form.errors:
        return go_to(request, "commons-settings")
    if not request.user.is_superuser:
        del form.fields["url"]
    context = {"form": form, "subscriptions": following.subscriptions_for(actor), "commons": the_commons()}
    return render(request, "review/commons_settings.html", context | _addresses(request))


def public(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @require_safe
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            if not the_commons().is_public:
                raise NotFound("This server's commons is not public.")
            return view(request, **arguments)
        except Problem as problem:
            return refusal(request, problem)

    return guarded


@public
def public_list(request: HttpRequest) -> HttpResponse:
    return render(request, "review/public.html", _listing(request) | _addresses(request))


@public
def public_entry(request: HttpRequest, id: UUID) -> HttpResponse:
    if (entry := get_latest_entry(id)).id != id:
        return redirect("public-entry", entry.id)
    context = {"entry": entry, "trust": commons_trust_of([entry])[entry.id]}
    return render(request, "review/public_entry.html", context)


@public
def feed(request: HttpRequest) -> HttpResponse:
    after = request.GET.get("after", "0")
    if not (after.isdecimal() and len(after) < 16):
        raise Invalid("after is 0, or the `until` of the last page.")
    return JsonResponse(write_page(int(after)))


def _listing(request: HttpRequest) -> dict[str, Any]:
    query = storable(request.GET.get("q", "")).strip()[:LONGEST_QUERY]
    page = page_from(request, partial(search_entries, query)) if query else page_of(request, entries())
    trust = commons_trust_of(page.rows)
    return {"query": query, "page": page, "rows": [(entry, trust[entry.id]) for entry in page.rows]}


def _addresses(request: HttpRequest) -> dict[str, str]:
    return {"feed_url": site_url(request) + reverse("commons-feed"), "key": signer_of(COMMONS)[1].address}
