"""The list of briefs, a brief's page, and drafting."""

import re
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from core import endpoints
from core.errors import Invalid
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page
from packs.actions.packs import current_items_of
from packs.queries import get_pack
from packs.trials import queries
from packs.trials.actions import briefs, drafts
from packs.trials.briefs import LONGEST_NAME, LONGEST_PROMPT, Outline, outline_of
from packs.trials.models import Brief, Draft

DRAFTS_SHOWN = 20
_WEIGHT = re.compile(r"\((\d{1,4})\) ")


def model_field(**options: Any) -> forms.ChoiceField:
    return forms.ChoiceField(choices=lambda: [(name, name) for name in endpoints.model_names()], **options)


class DraftForm(forms.Form):
    model = model_field()


class BriefForm(forms.Form):
    prompt = forms.CharField(
        max_length=LONGEST_PROMPT,
        widget=forms.Textarea({"rows": 4}),
        help_text="What the agent is asked. Describe the situation, and keep the answer back.",
    )
    checks = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": "contains: pnpm add\nlacks: npm install"}),
        help_text="Checked by code, one a line. Each starts with contains:, lacks:, matches: or does_not_match:. "
        "The last two take a regular expression.",
    )
    rubric = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": "(2) It commits the lock file."}),
        help_text="Judged by a model, one a line. Start a check or a line with (2) to give it twice the weight.",
    )
    name = forms.CharField(max_length=LONGEST_NAME, required=False, help_text="Every member sees it.")

    def outline(self, item_id: Any) -> Outline:
        given = dict(self.cleaned_data)
        given["rubric"] = _lines(given["rubric"])
        given["checks"] = _lines(given["checks"])
        for check in given["checks"]:
            kind, colon, check["text"] = check["text"].partition(":")
            if not colon:
                raise Invalid(f"The check “{kind[:60]}” must start with its kind, as in “contains: pnpm”.")
            check["kind"] = kind.strip().lower()
        return outline_of({**given, "item_id": item_id})


@project_page
def brief_list(request: PageRequest) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        drafts.cancel_drafts(actor)
        return go_to(request, "briefs")
    page = page_of(request, queries.briefs_for(actor).filter(is_listed=True))
    context: dict[str, Any] = {"page": page, "readable": queries.readable(actor, page.rows)}
    if actor.can(Ability.CONTRIBUTE):
        asked = queries.drafts_for(actor)
        waiting = asked.filter(status=Draft.Status.WAITING)
        context |= {
            "waiting": waiting.count(),
            "obstacle": waiting.exclude(reason="").values_list("reason", flat=True).first(),
            "unwritten": [
                one
                for one in asked[:DRAFTS_SHOWN]
                if one.status in (Draft.Status.REFUSED, Draft.Status.FAILED)
            ],
        }
    return render(request, "trials/briefs.html#list" if request.htmx else "trials/briefs.html", context)


@project_page
def new_brief(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    form = BriefForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            briefs.add_brief(request.actor, form.outline(request.GET.get("item")))
            messages.success(request, "Brief added.")
            return go_to(request, "briefs")
    return render(request, "trials/brief.html", {"form": form})


@project_page
def brief(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    if "share" in request.POST:
        return go_to(request, "brief", briefs.share_brief(actor, id).id)
    if "archive" in request.POST:
        briefs.archive_brief(actor, id)
        messages.success(request, "Brief archived. Trials that used it keep it.")
        return go_to(request, "briefs")
    shown = queries.get_brief(actor, id)
    may_read, may_share = bool(queries.readable(actor, [shown])), queries.may_share(actor, shown)
    may_change = may_share or queries.may_change(actor, shown)
    form = BriefForm(request.POST or None, initial=_typed(shown))
    if form.is_valid():
        with errors_on(form):
            item_id = shown.item_id if shown.item and shown.item.is_served else None
            revised = briefs.revise_brief(actor, id, form.outline(item_id))
            messages.success(request, "Saved. Earlier trials keep the earlier wording.")
            return go_to(request, "brief", revised.id)
    context = {"brief": shown, "may_read": may_read, "may_share": may_share, "may_change": may_change}
    return render(
        request, "trials/brief.html", {**context, "form": form if may_read and may_change else None}
    )


@project_page
def draft_briefs(request: PageRequest, id: UUID) -> HttpResponse:
    """For a pack's items."""
    actor = request.actor
    pack = get_pack(actor, id)
    form = DraftForm(request.POST or None)
    model = form.cleaned_data["model"] if form.is_valid() else endpoints.DEFAULT
    # A model other than the one estimated for gets its own estimate first.
    if request.POST.get("start") == model:
        drafts.start_drafts(actor, current_items_of(pack), model)
        return go_to(request, "briefs")
    plan = drafts.plan_drafts(actor, current_items_of(pack), model)
    context = {"pack": pack, "form": form, "plan": plan, "model": endpoints.describe(model)}
    return render(request, "trials/draft.html", context)


def _lines(text: str) -> list[dict[str, Any]]:
    found = ((_WEIGHT.match(line), line) for line in map(str.strip, text.splitlines()) if line)
    return [
        {"text": line[weight.end() :], "weight": weight[1]} if weight else {"text": line}
        for weight, line in found
    ]


def _typed(brief: Brief) -> dict[str, str]:
    """As someone would have typed it into the form."""

    def line(one: dict[str, Any]) -> str:
        text = " ".join((f"{one['kind']}: {one['text']}" if "kind" in one else one["text"]).splitlines())
        return f"({one['weight']}) {text}" if one["weight"] != 1 or _WEIGHT.match(text) else text

    scoring = {name: "\n".join(map(line, getattr(brief, name))) for name in ("checks", "rubric")}
    return {"name": brief.name, "prompt": brief.prompt, **scoring}
