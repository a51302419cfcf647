"""A period is shown with what it would delete, and waits for a yes."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, project_page, version_seen
from workbench.retention.actions import set_retention
from workbench.retention.queries import LONGEST_DAYS, preview, retention_of


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=LONGEST_DAYS,
        label="Days to keep a conversation's text",
        help_text="From when its last message arrived here. Leave empty to keep it for ever.",
    )
    include_unread = forms.BooleanField(
        required=False, label="Also delete conversations that no goal has read, or that one failed to read"
    )


@project_page
def retention(request: PageRequest) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.ADMINISTER)
    now = retention_of(actor)
    in_force = {"days": now.days, "include_unread": now.include_unread}
    form = RetentionForm(request.POST or None, initial=in_force)
    if form.is_valid():
        if form.cleaned_data["days"] and not request.POST.get("confirmed"):
            context = {"period": form.cleaned_data, "preview": preview(actor, **form.cleaned_data)}
            return render(
                request, "workbench/retention_confirm.html", context | {"seen": version_seen(request)}
            )
        with errors_on(form):
            set_retention(actor, **form.cleaned_data, version=version_seen(request))
            messages.success(request, "Saved.")
            return go_to(request, "retention")
    context = {"form": form, "period": now, "preview": preview(actor, now.days, now.include_unread)}
    return render(request, "workbench/retention.html", context)
