"""Forms for a model's address and key."""

import re
from contextlib import suppress
from typing import Any

from django import forms
from django.conf import settings
from django.http import QueryDict

from core import vault
from core.actions.endpoints import DELETE_KEY, SEND_KEY
from core.errors import Unavailable

KEY = re.compile(r"^[!-~]+$")


class AddressForm(forms.Form):
    """After a mistake, the key that was typed comes back encrypted, so that the page does not hold it."""

    base_url = forms.CharField(
        max_length=500, label="Base URL", help_text="Such as http://localhost:11434/v1"
    )
    model = forms.CharField(max_length=200, help_text="As the endpoint knows it.")
    api_key = forms.RegexField(
        KEY,
        required=False,
        label="API key",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        strip=True,
        help_text="Stored encrypted, and never shown again.",
        error_messages={"invalid": "A key has no spaces or accents. Paste the key alone, without “Bearer”."},
    )
    kept_key = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None = None, **options: Any) -> None:
        super().__init__(data and _keeping_key(data), **options)
        if self.data.get("kept_key"):
            self.fields["api_key"].widget.attrs["placeholder"] = "••••••••"
            self.fields["api_key"].help_text = "The key that you typed is kept. Type another to replace it."

    def clean(self) -> dict[str, Any]:
        self.cleaned_data.pop("kept_key", None)
        return self.cleaned_data


class EndpointForm(AddressForm):
    context_tokens = forms.IntegerField(
        required=False, min_value=2000, max_value=10**8, help_text="Needed only if it is under 32,000."
    )


class NewEndpointForm(EndpointForm):
    field_order = ["name"]

    name = forms.SlugField(
        max_length=60,
        help_text="Goals choose it by this. Name it default to make it the default.",
        error_messages={"invalid": "Use only letters, digits, hyphens and underscores."},
    )


class KeyedEndpointForm(EndpointForm):
    field_order = ["base_url", "model", "api_key", "stored_key"]

    stored_key = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Keep it for the same host"),
            (SEND_KEY, "Keep it, and send it to the new host"),
            (DELETE_KEY, "Delete it"),
        ],
        help_text="A key typed above replaces it.",
    )


def _keeping_key(data: QueryDict) -> QueryDict:
    # Not the secret that seals stored keys, so that this form can be made to open none of those.
    secret = f"typed key {settings.SECRET_KEY}"
    data = data.copy()
    key = data.get("api_key", "").strip()
    if not key and data.get("stored_key") != DELETE_KEY:
        with suppress(ValueError, Unavailable):
            key = vault.unseal(bytes.fromhex(data.get("kept_key", "")), [secret]).decode()
    data["api_key"] = key
    data["kept_key"] = vault.seal(key.encode(), secret).hex() if KEY.match(key) else ""
    return data
