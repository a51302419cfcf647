"""The settings page for the digest."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from core.errors import Unavailable
from core.views.base import PageRequest, errors_on, go_to, project_page, site_url, version_seen
from workbench.digest import digest_for, remove_digest, save_digest, send_now
from workbench.models import Digest


class DigestForm(forms.Form):
    url = forms.CharField(
        required=False,
        max_length=2000,
        label="Webhook address",
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="Stored encrypted, and never shown again. Leave empty to keep the saved one.",
    )
    hours = forms.TypedChoiceField(choices=Digest.Every.choices, coerce=int, label="At most")


@project_page
def digest(request: PageRequest) -> HttpResponse:
    actor = request.actor
    saved = digest_for(actor)
    if "remove" in request.POST:
        remove_digest(actor, version_seen(request))
        messages.success(request, "The digest is off, and its address is forgotten.")
        return go_to(request, "digest")
    if "send" in request.POST:
        try:
            send_now(actor)
            messages.success(request, "Sent.")
        except Unavailable as problem:
            messages.error(request, problem.detail)
        return go_to(request, "digest")
    form = DigestForm(request.POST or None, initial={"hours": saved.hours if saved else Digest.Every.DAY})
    if form.is_valid():
        with errors_on(form):
            save_digest(actor, **form.cleaned_data, site=site_url(request), version=version_seen(request))
            messages.success(request, "Saved.")
            return go_to(request, "digest")
    return render(
        request, "workbench/digest.html", {"form": form, "digest": saved, "state": (saved or Digest()).state}
    )
