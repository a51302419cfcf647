from typing import Any

from django import forms

from core.errors import Invalid
from knowledge.models import Claim
from knowledge.wording import LONGEST_CONTENT, LONGEST_TITLE, clean_wording


class WordingForm(forms.Form):
    """Once valid, `cleaned_data["wording"]` is ready to store."""

    title = forms.CharField(max_length=LONGEST_TITLE)
    content = forms.CharField(max_length=LONGEST_CONTENT, widget=forms.Textarea({"rows": 4}))
    tags = forms.CharField(required=False, help_text="Separated by commas.")

    @classmethod
    def of(cls, claim: Claim, data: Any = None) -> "WordingForm":
        return cls(
            data, initial={"title": claim.title, "content": claim.content, "tags": ", ".join(claim.tags)}
        )

    def clean(self) -> dict[str, Any]:
        fields = self.cleaned_data
        if self.errors:
            return fields
        try:
            return {"wording": clean_wording(fields["title"], fields["content"], fields["tags"].split(","))}
        except Invalid as problem:
            raise forms.ValidationError(problem.detail) from None
