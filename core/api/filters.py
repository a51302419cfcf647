"""Query parameters that narrow a list, and paging through ranked results."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

_OF_EVERY_LIST = {"limit", "cursor", "format"}


class FilterSerializer(serializers.Serializer):
    # A filter that was ignored would pass off the whole list as the answer.
    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if unknown := sorted(self.initial_data.keys() - self.fields.keys() - _OF_EVERY_LIST):
            reason = f"This list has no such filter. It takes {', '.join(self.fields)}."
            raise serializers.ValidationError({ascii(unknown[0])[1:-1][:50]: reason})
        return attrs


def link_to_page(request: Request, number: int | None) -> str | None:
    return replace_query_param(request.build_absolute_uri(), "page", number) if number else None
