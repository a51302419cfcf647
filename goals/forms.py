from typing import Any

from django import forms

from core.endpoints import describe, model_names
from goals.actions import BUDGET_RANGE, LONGEST_INSTRUCTION, MOST_REPEATS


class GoalForm(forms.Form):
    name = forms.CharField(max_length=100)
    instruction = forms.CharField(
        max_length=LONGEST_INSTRUCTION,
        widget=forms.Textarea({"rows": 4}),
        help_text="Say what to keep and what to ignore.",
    )
    model = forms.CharField(max_length=60, widget=forms.Select)
    reading_budget = forms.IntegerField(
        required=False,
        min_value=BUDGET_RANGE[0],
        max_value=BUDGET_RANGE[1],
        help_text="Characters to read of each conversation, people's words first. Leave empty for the default.",
    )
    read_whole = forms.BooleanField(
        required=False, label="Read whole conversations", help_text="This can cost a hundred times as much."
    )
    min_conversations = forms.IntegerField(
        min_value=1,
        max_value=MOST_REPEATS,
        initial=1,
        label="Conversations needed",
        help_text="An item is nominated automatically only once this many conversations have said it.",
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        choices = {name: f"{name}: {describe(name)}" for name in model_names()}
        # Without its own choice, a model that was removed would turn into the first in the list.
        for name in filter(None, (self.initial.get("model"), self["model"].value())):
            choices.setdefault(name, f"{name}: removed")
        self.fields["model"].widget.choices = list(choices.items())
