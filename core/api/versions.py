from typing import Any

from rest_framework import serializers

from core.versions import version_of


class VersionField(serializers.CharField):
    """A reply gives the version of the object's `state`, and a write may send that version back."""

    def __init__(self) -> None:
        super().__init__(required=False, help_text="Send it back to get 409 if anything has changed since.")

    def get_attribute(self, instance: Any) -> str:
        return version_of(instance.state)
