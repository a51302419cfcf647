"""The list of briefs, a brief's page, and drafting."""

import re
from pathlib import PurePath
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from core import endpoints
from core.errors import Invalid, NotFound
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page, version_seen
from packs.actions.packs import current_items_of
from packs.models import Pack
from packs.queries import get_pack
from packs.trials import queries
from packs.trials.actions import briefs, drafts
from packs.trials.briefs import LONGEST_NAME, LONGEST_PROMPT, Outline, outline_of
from packs.trials.files import parse_briefs
from packs.trials.models import Brief, Draft

DRAFTS_SHOWN = 20
LARGEST_UPLOAD = 2**20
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
        cancelled = drafts.cancel_drafts(actor)
        messages.success(request, f"Cancelled {cancelled:,} draft{pluralize(cancelled)}.")
        return _go_back(request)
    page = page_of(request, queries.briefs_for(actor).filter(is_listed=True))
    context: dict[str, Any] = {"page": page, "readable": queries.readable(actor, page.rows)}
    if actor.can(Ability.CONTRIBUTE):
        context |= drafting_progress(queries.drafts_for(actor))
    return render(request, "trials/briefs.html#list" if request.htmx else "trials/briefs.html", context)


def drafting_progress(asked: QuerySet[Draft]) -> dict[str, Any]:
    """For trials/drafting.html and trials/unwritten.html."""
    waiting = asked.filter(status=Draft.Status.WAITING)
    gave_nothing = Draft.Status.REFUSED, Draft.Status.FAILED
    return {
        "waiting": waiting.count(),
        "obstacle": waiting.exclude(reason="").values_list("reason", flat=True).first(),
        "unwritten": [draft for draft in asked[:DRAFTS_SHOWN] if draft.status in gave_nothing],
    }


@project_page
def new_brief(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    form = BriefForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            briefs.add_brief(request.actor, form.outline(request.GET.get("item")))
            messages.success(request, "Brief added.")
            return _go_back(request)
    return render(request, "trials/brief.html", {"form": form, "pack": _pack_in_hand(request)})


@project_page
def upload_briefs(request: PageRequest) -> HttpResponse:
    """A file as `gleanwell briefs add` takes it."""
    request.actor.require(Ability.CONTRIBUTE)
    if request.method != "POST":
        return render(request, "trials/upload.html")
    if not (file := request.FILES.get("file")):
        raise Invalid("Choose a YAML or JSON file of briefs.")
    outlines = parse_briefs(PurePath(file.name or ""), file.read(LARGEST_UPLOAD + 1), LARGEST_UPLOAD)
    briefs.add_briefs(request.actor, outlines)
    messages.success(request, f"Added {len(outlines):,} brief{pluralize(len(outlines))}.")
    return _go_back(request)


@project_page
def brief(request: PageRequest, id: UUID) -> HttpResponse:
    actor, version = request.actor, version_seen(request)
    shown = queries.get_brief(actor, id)
    latest = queries.latest_of(actor, shown)
    if request.method == "POST":
        # Someone may have edited it since the page was drawn. The version then differs.
        shown = latest
    if "share" in request.POST:
        briefs.share_brief(actor, shown.id, version)
        messages.success(request, "Brief shared. Every member can now read it and its answers.")
        return _go_to_brief(request, shown)
    if "archive" in request.POST:
        briefs.archive_brief(actor, shown.id, version)
        messages.success(request, "Brief archived. Trials that used it keep it.")
        return _go_back(request)
    may_read, may_share = bool(queries.readable(actor, [shown])), queries.may_share(actor, shown)
    may_change = shown == latest and (may_share or queries.may_change(actor, shown))
    form = BriefForm(request.POST or None, initial=_typed(shown))
    if form.is_valid():
        with errors_on(form):
            item_id = shown.item_id if shown.item and shown.item.is_served else None
            revised = briefs.revise_brief(actor, shown.id, form.outline(item_id), version)
            messages.success(request, "Saved. Earlier trials keep the earlier wording.")
            return _go_to_brief(request, revised)
    context = {
        "brief": shown,
        "latest": latest,
        "pack": _pack_in_hand(request),
        "form": form if may_read and may_change else None,
        "may_read": may_read,
        "may_share": may_share,
        "may_change": may_change,
    }
    return render(request, "trials/brief.html", context)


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
        messages.success(request, "Drafting has started. Read the briefs as they arrive, then run the trial.")
        return go_to(request, "new-trial", id)
    plan = drafts.plan_drafts(actor, current_items_of(pack), model)
    context = {"pack": pack, "form": form, "plan": plan, "model": endpoints.describe(model)}
    return render(request, "trials/draft.html", context)


def _pack_in_hand(request: PageRequest) -> Pack | None:
    """The pack whose trial the person is preparing, which links name as `?pack=`."""
    try:
        return get_pack(request.actor, request.GET["pack"])
    except (KeyError, NotFound):
        return None


def _go_back(request: PageRequest) -> HttpResponse:
    pack = _pack_in_hand(request)
    return go_to(request, "new-trial", pack.id) if pack else go_to(request, "briefs")


def _go_to_brief(request: PageRequest, brief: Brief) -> HttpResponse:
    return _go_back(request) if _pack_in_hand(request) else go_to(request, "brief", brief.id)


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
