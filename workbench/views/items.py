"""The knowledge pages."""

from functools import partial
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from core.roles import Ability
from core.versions import version_of
from core.views.base import (
    ROWS_A_PAGE,
    Page,
    PageRequest,
    errors_on,
    go_to,
    page_from,
    page_number,
    page_of,
    project_page,
    version_seen,
)
from goals.queries import goals_for
from knowledge.actions.endorsing import Opinion, endorse
from knowledge.actions.items import add_item
from knowledge.forms import WordingForm
from knowledge.models import SHELVES, Item, Relation, Tier
from knowledge.queries import (
    claims_for,
    endorsements_for,
    filter_items,
    get_item,
    grounds_of,
    items_for,
    relations_of,
)
from knowledge.search import MOST_RANKED, Filters, search_page, tagged
from knowledge.trust import commons_trust_of, trust_of
from knowledge.wording import Wording
from recurrence.timelines import timeline_of
from review.actions.editing import change_item, change_status, may_manage, proposal_to_edit
from review.actions.nominating import nominate
from review.commons.queries import entry_of
from review.forms import OpinionForm, valid
from review.models import Adoption, Promotion
from review.outcomes import outcome_of_request
from review.queries import promotions_with, with_verdicts
from workbench.purge.plans import may_purge


class FilterForm(forms.Form):
    q = forms.CharField(required=False, max_length=1000)
    show = forms.ChoiceField(required=False, choices=[(name, name) for name in SHELVES])
    goal = forms.UUIDField(required=False)
    tier = forms.ChoiceField(required=False, choices=Tier.choices)
    type = forms.CharField(required=False, max_length=20)
    tag = forms.CharField(required=False, max_length=200)


@project_page
def item_list(request: PageRequest) -> HttpResponse:
    form = FilterForm(request.GET)
    valid(form)
    query, show = form.cleaned_data["q"], form.cleaned_data["show"] or "approved"
    visible = items_for(request.actor, as_admin=False).filter(SHELVES[show])
    asked = {name: form.cleaned_data[name] for name in ("tier", "type", "goal")}
    filters = Filters(**asked, tags=[form.cleaned_data["tag"]])
    if query:
        number, among = page_number(request), None if show == "approved" else visible
        matches, has_more = search_page(request.actor, query, number, ROWS_A_PAGE, filters, among=among)
        page = Page([match.item for match in matches], number - 1 or None, number + 1 if has_more else None)
    elif form.cleaned_data["tag"]:
        page = page_from(request, partial(tagged, request.actor, visible, filters))
    else:
        items = filter_items(visible, **asked)
        page = page_of(request, items.order_by("-created_at", "-id"))
    context = {"page": page, "query": query, "show": show, "views": SHELVES, "asked": form.cleaned_data}
    context["is_gap"] = query and show == "approved" and not filters.narrows
    context["is_cut_off"] = query and page_number(request) * ROWS_A_PAGE >= MOST_RANKED
    if not request.htmx:
        context |= {"tiers": Tier.values, "goals": goals_for(request.actor)}
    return render(
        request, "workbench/items.html#results" if request.htmx else "workbench/items.html", context
    )


@project_page
def item(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        if request.POST.get("status") in Item.Status.values:
            changed = change_status(actor, id, request.POST["status"], version=version_seen(request))
            messages.success(request, outcome_of_request(changed))
        else:
            promotion, _ = nominate(actor, id, request.POST.get("tier", ""), version_seen(request))
            is_pending = promotion.status == Promotion.Status.PENDING
            messages.success(request, "Nominated for review." if is_pending else "It has been approved.")
        return go_to(request, "item", id)
    shown = get_item(actor, id)
    promotions = []
    if actor.can(Ability.CONTRIBUTE):
        promotions = list(with_verdicts(promotions_with(actor, item=shown)).order_by("-created_at"))
    entry = entry_of(shown)
    context = {
        "item": shown,
        "grounds": grounds_of(actor, shown),
        "timeline": timeline_of(actor, shown) if shown.tier != Tier.LOCAL else None,
        "claims": claims_for(actor, shown),
        "pending": next((one for one in promotions if one.status == Promotion.Status.PENDING), None),
        "promotions": promotions,
        "trust": trust_of([shown])[shown.id],
        "endorsements": endorsements_for(actor, shown).order_by("-issued_at")[:ROWS_A_PAGE],
        "successions": relations_of(actor, shown).filter(
            kind__in=[Relation.Kind.SUPERSEDES, Relation.Kind.DUPLICATES], resolved_at=None
        ),
        "retirement": shown.claim.retirements.filter(lifted_at=None).select_related("key__user").last(),
        "entry": entry,
        "entry_trust": entry and commons_trust_of([entry])[entry.id],
        "adoption": Adoption.objects.filter(item=shown).first(),
        "may_manage": may_manage(actor, shown),
        "may_purge": may_purge(actor, shown),
    }
    return render(request, "workbench/item.html", context)


@require_POST
@project_page
def endorse_item(request: PageRequest, id: UUID) -> HttpResponse:
    opinion = Opinion(**valid(OpinionForm(request.POST)))
    endorsement, _ = endorse(request.actor, id, opinion, version_seen(request))
    messages.success(
        request, "Confirmed." if endorsement.verdict == "corroborate" else "Flagged for reviewers."
    )
    return go_to(request, "item", id)


@project_page
def new_item(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    form = WordingForm(request.POST or None)
    if form.is_valid():
        added, _ = add_item(request.actor, form.cleaned_data["wording"])
        return go_to(request, "item", added.id)
    return render(request, "workbench/item_form.html", {"form": form})


@project_page
def edit_item(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.CONTRIBUTE)
    shown = get_item(actor, id)
    revision = proposal_to_edit(actor, shown)
    form = WordingForm.of(revision.claim if revision else shown.claim, request.POST or None)
    current = {"version": version_of(shown.state), "revision": revision.claim_id if revision else ""}
    seen = {name: request.POST.get(name, "") for name in current} if form.is_bound else current
    if form.is_valid():
        with errors_on(form):
            wording = form.cleaned_data["wording"]
            change_item(actor, id, **seen, **vars(wording))
            messages.success(request, _outcome_of_edit(shown, wording))
            return go_to(request, "item", id)
    if hasattr(form, "changed_to"):
        # Only what the page now shows counts as seen. Any other mistake leaves the form as old as it was.
        shown_again = "version" if seen["version"] != current["version"] else "revision"
        seen[shown_again] = current[shown_again]
    context = {"form": form, "item": shown, "revision": revision, "seen": seen}
    return render(request, "workbench/item_form.html", context)


def _outcome_of_edit(before: Item, wording: Wording) -> str:
    if wording == before.claim.wording:
        return "Those are its words already."
    return "Saved." if before.tier == Tier.LOCAL else "Proposed for review."
