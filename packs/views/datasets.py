"""The datasets page."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from core import endpoints
from core.errors import Conflict, Invalid
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page
from core.views.downloads import download
from knowledge.search import Filters
from packs.actions.datasets import cancel_dataset, plan_dataset, start_dataset
from packs.datasets import JSONL, SPLITS, datasets_for, export
from packs.models import Dataset
from packs.questions import MOST_QUESTIONS


class DatasetForm(forms.Form):
    tag = forms.CharField(required=False, max_length=200, label="Only items with this tag")
    type = forms.CharField(
        required=False,
        max_length=20,
        label="Only items of this type",
        help_text="Such as semantic or procedural.",
    )
    model = forms.ChoiceField(choices=lambda: [(name, name) for name in endpoints.model_names()])
    questions_per_item = forms.IntegerField(min_value=1, max_value=MOST_QUESTIONS, initial=3)
    test_percent = forms.IntegerField(min_value=0, max_value=100, initial=20, label="Items for testing, in %")


@project_page
def dataset_list(request: PageRequest) -> HttpResponse:
    actor, plan = request.actor, None
    form = DatasetForm(request.POST or None)
    if form.is_valid():
        options = form.cleaned_data
        filters = Filters(tags=[options.pop("tag")], type=options.pop("type"))
        with errors_on(form):
            # A form that was changed after its estimate gets a new estimate.
            if request.POST.get("start") == repr((filters, options)):
                start_dataset(actor, filters, **options)
                messages.success(request, "Dataset started. Its files are listed here once it is done.")
                return go_to(request, "datasets")
            plan = plan_dataset(actor, filters, options["model"], options["questions_per_item"])
    page = page_of(request, datasets_for(actor))
    context = {
        "form": form,
        "page": page,
        "is_running": any(one.status == Dataset.Status.RUNNING for one in page.rows),
    }
    if plan:
        context |= {
            "plan": plan,
            "model": endpoints.describe(plan.model),
            "estimated": repr((filters, options)),
        }
    return render(request, "packs/datasets.html#list" if request.htmx else "packs/datasets.html", context)


@project_page
def dataset(request: PageRequest, id: UUID) -> HttpResponse:
    if request.method == "POST":
        cancel_dataset(request.actor, id)
        messages.success(request, "The dataset has stopped. The questions written so far can be downloaded.")
        return go_to(request, "datasets")
    if (split := request.GET.get("split", "")) not in SPLITS:
        raise Invalid("Choose the train or the test split.")
    try:
        return download(f"{split}.jsonl", "".join(export(request.actor, id, split)), JSONL)
    except Conflict as problem:
        messages.error(request, problem.detail)
        return go_to(request, "datasets")
