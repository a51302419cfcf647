"""The maintenance page, and the pages that lead from a gap."""

from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from core.access import Actor
from core.errors import Invalid
from core.roles import Ability
from core.views.base import PageRequest, go_to, page_from, project_page
from knowledge.actions.items import add_item
from knowledge.forms import WordingForm
from knowledge.gaps import actions as gaps
from knowledge.gaps.queries import count_private, get_searches
from knowledge.models import Item
from review.actions.editing import change_status
from review.forms import valid
from review.outcomes import outcome_of_request
from workbench.upkeep import actions
from workbench.upkeep.queries import Look
from workbench.upkeep.sections import get_section, summarise

ROWS_EACH, ROWS_A_PAGE = 3, 20


class ShownForm(forms.Form):
    id = forms.UUIDField()
    version = forms.CharField(required=False, max_length=64, empty_value=None)
    kind = forms.CharField(required=False)
    flags = forms.RegexField(r"^[0-9]{1,18}( [0-9]{1,18})*$", required=False, max_length=200)


@project_page
def maintenance(request: PageRequest) -> HttpResponse:
    actor, as_admin = request.actor, "private" in request.GET
    if request.method == "POST":
        messages.success(request, _act(request, as_admin))
        return redirect(request.get_full_path())
    look = Look(actor, as_admin=as_admin)
    context = {"look": look, "private": 0 if as_admin else count_private(actor)}
    if kind := request.GET.get("show"):
        section = get_section(kind)
        page = page_from(request, partial(section.rows, look), ROWS_A_PAGE)
        return render(request, "upkeep/list.html", context | {"section": section, "page": page})
    summaries = summarise(look, ROWS_EACH)
    due = [summary for summary in summaries if summary.count]
    clear = [summary for summary in summaries if not summary.count]
    return render(request, "upkeep/maintenance.html", context | {"due": due, "clear": clear})


@project_page
def answer_gap(request: PageRequest, key: str) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    form = WordingForm(request.POST or None)
    if form.is_valid():
        added, _ = add_item(request.actor, form.cleaned_data["wording"])
        messages.success(request, "Saved. Nominate it, and dismiss the gap once it is approved.")
        return go_to(request, "item", added.id)
    if not form.is_bound:
        asked = get_searches(request.actor, key, as_admin="private" in request.GET)[0]
        form = WordingForm(initial={"title": asked.text})
    return render(request, "workbench/item_form.html", {"form": form})


@require_POST
@project_page
def report_gap(request: PageRequest) -> HttpResponse:
    gaps.report_gap(request.actor, request.POST.get("q", ""))
    messages.success(request, "Listed under Gaps, where reviewers see it.")
    return go_to(request, "maintenance")


def _act(request: PageRequest, as_admin: bool) -> str:
    actor, key = request.actor, request.POST.get("id", "")
    match request.POST.get("action"):
        case "dismiss":
            gaps.dismiss_gap(actor, key, as_admin=as_admin)
            return "Dismissed."
        case "share":
            gaps.share_gap(actor, key)
            return "Reviewers now see it."
        case "forget":
            actions.forget_searches(actor)
            return "Your searches are erased."
        case action:
            return _act_on(actor, action, valid(ShownForm(request.POST)))


def _act_on(actor: Actor, action: str | None, shown: dict) -> str:
    id, version = shown["id"], shown["version"]
    flag_ids = list(map(int, shown["flags"].split()))
    match action:
        case "reconfirm":
            settle = shown["kind"] if shown["kind"] in actions.SETTLED and actor.can(Ability.REVIEW) else ""
            return actions.reconfirm(actor, id, version=version, settle=settle, flag_ids=flag_ids)
        case "archive":
            done = actions.archive(actor, id, version=version, flag_ids=flag_ids)
            return done if isinstance(done, str) else outcome_of_request(done)
        case "restore":
            return outcome_of_request(change_status(actor, id, Item.Status.ACTIVE, version=version))
    raise Invalid("Choose what to do with it.")
