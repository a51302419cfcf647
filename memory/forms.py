"""Adding a resource or a skill. The server reads no path and fetches no URL, so the person gives the text."""

from typing import Any

from django import forms

from core.errors import Invalid
from knowledge.wording import LONGEST_REF
from memory.imports.sources import text_of
from memory.shapes import LONGEST_AGE_DAYS, LONGEST_COMMAND

LARGEST_TEXT = 2**20


class TextOrFileForm(forms.Form):
    """Gives either as `content`, in bytes."""

    text = forms.CharField(
        required=False, strip=False, widget=forms.Textarea({"rows": 12}), label="Paste its text"
    )
    file = forms.FileField(required=False, label="Or upload it", help_text="Up to 1 MB.")

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        text, file = self.cleaned_data["text"], self.cleaned_data["file"]
        if text.strip() and file:
            raise forms.ValidationError(
                "There is both pasted text and a file. Clear the text, or choose no file."
            )
        if not (text.strip() or file):
            raise forms.ValidationError("Paste the text, or choose a file.")
        content = file.read(LARGEST_TEXT + 1) if file else text.encode()
        if len(content) > LARGEST_TEXT:
            raise forms.ValidationError("That is over 1 MB. Give only the part that matters.")
        return self.cleaned_data | {"content": content}


class SkillForm(TextOrFileForm):
    def clean(self) -> dict[str, Any]:
        given = super().clean()
        try:
            return given | {"text": text_of(given.get("content", b""), "The file")}
        except Invalid:
            raise forms.ValidationError(
                "That is no UTF-8 text file. Choose the SKILL.md itself, unpacked."
            ) from None


class ResourceForm(TextOrFileForm):
    field_order = ["uri", "text", "file"]

    uri = forms.CharField(
        max_length=LONGEST_REF,
        label="Path, URL or command",
        help_text="As items refer to it: package.json, https://docs.example/deploy, or command:node --version.",
    )
    description = forms.CharField(required=False, max_length=1000)
    refresh = forms.CharField(
        required=False,
        max_length=LONGEST_COMMAND,
        label="A command that prints it",
        help_text="Optional, for `gleanwell resources refresh`. The server never runs it.",
    )


class MaxAgeForm(forms.Form):
    days = forms.IntegerField(min_value=1, max_value=LONGEST_AGE_DAYS)
