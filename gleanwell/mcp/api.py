"""The route through which `gleanwell mcp` has the server answer a tool."""

from functools import partial

from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView, RecordedResponse
from gleanwell.mcp.answers import answer


class ToolCallSerializer(serializers.Serializer):
    arguments = serializers.DictField(default=dict)
    repository = serializers.CharField(
        max_length=500, allow_blank=True, default=None, help_text="As for `POST /resources`."
    )


class Tool(ProjectView):
    @extend_schema(
        request=ToolCallSerializer,
        responses=inline_serializer(
            "ToolReply", {"text": serializers.CharField(), "is_error": serializers.BooleanField()}
        ),
    )
    def post(self, request: Request, name: str) -> Response:
        """One call of an MCP tool, made as the caller's agent."""
        reply = answer(self.actor, name, **self.read_body(ToolCallSerializer))
        return RecordedResponse(
            {"text": reply.text, "is_error": reply.is_error}, partial(reply.record, self.actor)
        )


urlpatterns = [path("tools/<slug:name>", Tool.as_view())]
