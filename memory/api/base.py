"""What the routes that take batches share."""

from collections.abc import Sequence
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.response import Response

from memory.shapes import ERROR, MOST_ENTRIES, Result, Shape


class ResultSerializer(serializers.Serializer):
    status = serializers.CharField(help_text=f"`{ERROR}` if this entry was refused.")
    id = serializers.UUIDField(allow_null=True)
    detail = serializers.CharField()


class ResultsSerializer(serializers.Serializer):
    results = ResultSerializer(many=True, help_text="One for each entry, in order.")


def batch_of(shape: type[Shape]) -> serializers.ListField:
    """Documents the entries' shape. The action checks each, so that a bad one costs the others nothing."""

    @extend_schema_field(shape)  # type: ignore[arg-type]
    class Entry(serializers.JSONField):
        pass

    return serializers.ListField(child=Entry(allow_null=True), max_length=MOST_ENTRIES)


def show_results(results: Sequence[Result]) -> Response:
    is_created = any(result.id and result.status in ("new", "recorded") for result in results)
    data: Any = ResultsSerializer({"results": results}).data
    return Response(data, 201 if is_created else 200)
