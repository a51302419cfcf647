"""The catalog, a pack's page, and the builder."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Case, When
from django.http import HttpResponse
from django.shortcuts import render

from core.errors import Invalid
from core.roles import Ability
from core.text import tokens_in
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page, version_seen
from knowledge.layout import LARGEST_BUDGET, SMALLEST_BUDGET
from knowledge.queries import served_items
from knowledge.search import Filters, tag_inventory
from packs import queries
from packs.actions import packs
from packs.models import LONGEST_DESCRIPTION, LONGEST_NAME, Pack
from packs.trials.queries import trials_for

MOST_CANDIDATES = 20
MOST_TAGS = 40
MOST_TRIALS = 5


class PackForm(forms.Form):
    name = forms.CharField(max_length=LONGEST_NAME)
    description = forms.CharField(
        max_length=LONGEST_DESCRIPTION,
        widget=forms.Textarea({"rows": 2}),
        help_text="What it covers and when to use it. An agent loads the skill by this.",
    )
    catalog = forms.ChoiceField(choices=Pack.Catalog.choices, initial=Pack.Catalog.ON_DEMAND)


class SelectionForm(forms.Form):
    """What the builder keeps between its steps."""

    q = forms.CharField(required=False, max_length=1000)
    tag = forms.CharField(required=False, max_length=200)
    token_budget = forms.IntegerField(required=False, min_value=SMALLEST_BUDGET, max_value=LARGEST_BUDGET)
    # In one field, as Django takes only so many.
    chosen = forms.CharField(required=False)

    def clean_chosen(self) -> list[UUID]:
        return _ids(self.cleaned_data["chosen"])


@project_page
def catalog(request: PageRequest) -> HttpResponse:
    shelf = Case(*(When(catalog=name, then=place) for place, name in enumerate(Pack.Catalog.values)))
    page = page_of(request, queries.packs_for(request.actor).order_by(shelf, "-created_at"))
    rows = [(pack, len(queries.outdated_in(pack))) for pack in page.rows]
    return render(request, "packs/catalog.html", {"page": page, "rows": rows})


@project_page
def pack(request: PageRequest, id: UUID) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        return _change(request, id)
    shown = queries.get_pack(actor, id)
    outdated = queries.outdated_in(shown)
    is_usable = not (outdated or queries.is_empty(shown.entries.all()))
    others = queries.packs_for(actor).exclude(id=id)
    against = _ids(request.GET.get("against", ""))
    earlier = (others.filter(id__in=against) if against else others.filter(successors=shown)).first()
    markdown = queries.markdown_of(shown) if is_usable else ""
    context = {
        "pack": shown,
        "outdated": outdated,
        "is_usable": is_usable,
        "others": queries.packs_to_compare(actor, shown),
        "earlier": earlier,
        "changes": queries.diff(earlier, shown) if earlier else [],
        "markdown": markdown,
        "tokens": tokens_in(markdown),
        "renderings": shown.renderings.defer("markdown").order_by("-created_at"),
        "trials": trials_for(actor).filter(rendering__pack=shown)[:MOST_TRIALS],
        "install": f"packs install {shown.id}",
        "may_keep": packs.may_keep(actor, shown),
    }
    return render(request, "packs/pack.html", context)


def _change(request: PageRequest, id: UUID) -> HttpResponse:
    actor, version = request.actor, version_seen(request)
    if "delete" in request.POST:
        packs.delete_pack(actor, id, version)
        messages.success(request, "Pack deleted. Its items stay.")
        return go_to(request, "packs")
    if "refresh" in request.POST:
        successor, _ = packs.refresh_pack(actor, id, version)
        messages.success(request, "This pack is current. Install it in place of the earlier one.")
        return go_to(request, "pack", successor.id)
    if request.POST.get("catalog") not in Pack.Catalog.values:
        raise Invalid("Choose a place in the catalog.")
    moved = packs.move_pack(actor, id, request.POST["catalog"], version)
    messages.success(request, f"The pack is now listed under “{moved.get_catalog_display()}”.")
    return go_to(request, "pack", id)


@project_page
def builder(request: PageRequest, id: UUID | None = None) -> HttpResponse:
    """With an id, it makes that pack's successor."""
    actor = request.actor
    actor.require(Ability.CONTRIBUTE)
    earlier = queries.get_pack(actor, id) if id else None
    initial: dict[str, Any] = {}
    if earlier:
        initial = {
            name: getattr(earlier, name) for name in ("name", "description", "catalog", "token_budget")
        }
        initial["chosen"] = " ".join(map(str, packs.current_items_of(earlier)))
    selection = SelectionForm(request.POST or initial)
    is_valid, asked = selection.is_valid(), selection.cleaned_data
    chosen = _after_step(asked.get("chosen", []), request.POST)
    saving = "save" in request.POST
    form = PackForm(request.POST if saving else None, initial=request.POST.dict() or initial)
    if not actor.can(Ability.REVIEW):
        form.fields["catalog"].widget.choices = Pack.Catalog.choices[1:]
    if is_valid and form.is_valid():
        with errors_on(form):
            made, is_new = packs.create_pack(
                actor,
                **form.cleaned_data,
                item_ids=chosen,
                token_budget=asked["token_budget"],
                supersedes=id,
                version=request.POST.get("previewed", ""),
                supersedes_version=version_seen(request),
            )
            messages.success(request, "Pack made." if is_new else "That pack exists already. Here it is.")
            return go_to(request, "pack", made.id)
    served = served_items(actor.project).in_bulk(chosen)
    items = [served[item_id] for item_id in chosen if item_id in served]
    tag = request.POST.get("pick", asked.get("tag", ""))
    found = queries.items_by_query(
        actor, asked.get("q", ""), Filters(tags=[tag]), MOST_CANDIDATES + len(items)
    )
    preview = queries.preview(items, asked.get("token_budget"))
    context = {
        "form": form,
        "selection": selection,
        "earlier": earlier,
        "tag": tag,
        "tags": tag_inventory(actor)[:MOST_TAGS],
        "candidates": [item for item in found if item.id not in served][:MOST_CANDIDATES],
        "preview": preview,
        "is_empty": queries.is_empty(preview.entries),
    }
    return render(request, "packs/builder.html#choosing" if request.htmx else "packs/builder.html", context)


def _after_step(chosen: list[UUID], pressed: Any) -> list[UUID]:
    removed = _ids(pressed.get("remove", ""))
    chosen = [one for one in dict.fromkeys(chosen + _ids(pressed.get("add", ""))) if one not in removed]
    for raised in _ids(pressed.get("up", "")):
        if raised in chosen[1:]:
            chosen.insert(chosen.index(raised) - 1, chosen.pop(chosen.index(raised)))
    if len(chosen) > queries.MOST_ITEMS:
        raise Invalid(f"A pack holds up to {queries.MOST_ITEMS:,} items.")
    return chosen


def _ids(text: str) -> list[UUID]:
    try:
        return [UUID(one) for one in text.split()]
    except ValueError:
        raise Invalid("That link or form is damaged. Open the page again from the catalog.") from None
