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
    refs = forms.CharField(
        required=False,
        label="Refers to",
        widget=forms.Textarea({"rows": 1}),
        help_text="Paths or URLs, one a line. The item turns suspect when one is reported changed.",
    )

    @classmethod
    def of(cls, claim: Claim, data: Any = None) -> "WordingForm":
        lists = {"tags": ", ".join(claim.tags), "refs": "\n".join(claim.wording.refs)}
        return cls(data, initial={"title": claim.title, "content": claim.content, **lists})

    def clean(self) -> dict[str, Any]:
        fields = self.cleaned_data
        if self.errors:
            return fields
        try:
            lists = fields["tags"].split(","), fields.get("refs", "").splitlines()
            return {"wording": clean_wording(fields["title"], fields["content"], *lists)}
        except Invalid as problem:
            raise forms.ValidationError(problem.detail) from None
