"""The page on which the administrator configures models."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from core import endpoints
from core.access import require_administrator
from core.actions.endpoints import delete_endpoint, save_endpoint, try_endpoint
from core.errors import Unavailable
from core.models import Endpoint
from core.views.base import PageRequest, errors_on, go_to, project_page


class EndpointForm(forms.Form):
    name = forms.SlugField(
        max_length=60, help_text="Goals choose it by this. Name it default to make it the default."
    )
    base_url = forms.CharField(
        max_length=500, label="Base URL", help_text="Such as http://localhost:11434/v1"
    )
    model = forms.CharField(max_length=200, help_text="As the endpoint knows it.")
    api_key = forms.RegexField(
        r"^[!-~]+$",
        required=False,
        label="API key",
        widget=forms.PasswordInput({"autocomplete": "off"}),
        strip=True,
        help_text="Stored encrypted, and never shown again.",
    )
    context_tokens = forms.IntegerField(
        required=False, min_value=2000, max_value=10**8, help_text="Needed only if it is under 32,000."
    )


@project_page
def models(request: PageRequest) -> HttpResponse:
    require_administrator(request.user)
    form = EndpointForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            save_endpoint(request.user, **form.cleaned_data)
            return go_to(request, "models")
    stored = set(Endpoint.objects.values_list("name", flat=True))
    rows = [
        {
            "name": name,
            "description": endpoints.describe(name),
            "status": endpoints.status_of(name),
            "is_stored": name in stored,
        }
        for name in endpoints.model_names()
    ]
    return render(request, "core/models.html", {"form": form, "models": rows})


@require_POST
@project_page
def model(request: PageRequest, name: str) -> HttpResponse:
    if request.POST.get("remove"):
        delete_endpoint(request.user, name)
        return go_to(request, "models")
    try:
        try_endpoint(request.user, name)
        messages.success(request, f"The model {name} answered.")
    except Unavailable as problem:
        messages.error(request, problem.detail)
    return go_to(request, "models")
