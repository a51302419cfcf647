from typing import Any
from uuid import UUID

from django import forms

from core.errors import Invalid
from knowledge.actions.endorsing import LONGEST_BASIS
from knowledge.models import Endorsement
from review.actions.policies import LONGEST_NAME, MOST_APPROVALS, MOST_NAMES
from review.models import Policy


class NamesField(forms.CharField):
    """A list, typed with commas."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        names = [name.strip() for name in super().clean(value).split(",") if name.strip()]
        if len(names) > MOST_NAMES or any(len(name) > LONGEST_NAME for name in names):
            raise forms.ValidationError(f"Give up to {MOST_NAMES}, of up to {LONGEST_NAME} characters each.")
        return names


class ShownField(forms.Field):
    """Any number of ID:CLAIM_ID, each naming something and the wording in which it was shown.

    A value can hold several, with spaces between, as a button sends only one value.
    """

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> dict[UUID, str]:
        pairs = [one.partition(":") for one in " ".join(value or ()).split()]
        return {forms.UUIDField().clean(name): forms.CharField().clean(claim) for name, _, claim in pairs}


class QuotesField(forms.Field):
    """The ids of the quotes that were on the page."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> set[int]:
        return {forms.IntegerField().clean(one) for one in value or ()}


class OpinionForm(forms.Form):
    verdict = forms.ChoiceField(choices=Endorsement.Verdict.choices)
    reason = forms.ChoiceField(choices=Endorsement.Reason.choices, required=False)
    basis = forms.CharField(max_length=LONGEST_BASIS, required=False)


class TeamPolicyForm(forms.Form):
    mode = forms.ChoiceField(
        choices=Policy.Mode.choices,
        help_text="Automatic approves only what was extracted from a person's words, "
        "and never a conflict, a revision, a protected topic or an item with a command attached.",
    )
    approvals = forms.IntegerField(
        min_value=1,
        max_value=MOST_APPROVALS,
        label="Approvals needed",
        help_text="Also to archive, restore, replace or merge, and to keep both sides of a conflict.",
    )
    protected_topics = NamesField(required=False, help_text="Tags or words, separated by commas.")
    stale_after_days = forms.IntegerField(
        min_value=1, max_value=3650, help_text="Unconfirmed for longer, an item is marked to verify first."
    )


class CommonsPolicyForm(forms.Form):
    approvals = forms.IntegerField(min_value=1, max_value=MOST_APPROVALS, label="Approvals needed")
    corroborations = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=1000,
        help_text="An item that so many other people have confirmed is nominated. Leave empty for never.",
    )
    protected_topics = NamesField(required=False, help_text="Never nominated automatically.")
    private_names = NamesField(
        required=False,
        help_text="Customers, products and the like. They block approval, as the project's and members' names do.",
    )


class SubscriptionForm(forms.Form):
    url = forms.CharField(
        required=False,
        max_length=500,
        label="Another Gleanwell's feed",
        help_text="Such as https://HOST/commons/feed. Leave empty for this server's commons.",
    )
    topics = NamesField(
        required=False,
        help_text="Tags or words, separated by commas. They are added to those that you have. Leave empty for all.",
    )


def valid(form: forms.Form) -> dict:
    if not form.is_valid():
        labels = {field.name: f"{field.label}: " for field in form}
        raise Invalid(" ".join(f"{labels.get(name, '')}{errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data
