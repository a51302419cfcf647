"""The API for command history."""

from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from memory.actions.commands import forget_command, record_commands
from memory.api.base import ResultsSerializer, batch_of, show_results
from memory.models import Command
from memory.queries.commands import commands_for, search_commands
from memory.shapes import MOST_ENTRIES, CommandRun


class CommandSerializer(serializers.ModelSerializer):
    skill_id = serializers.UUIDField(allow_null=True)
    message_id = serializers.CharField(
        source="call_id", allow_null=True, help_text="If it was read from a trace."
    )

    class Meta:
        model = Command
        fields = [
            *("id", "command", "folder", "purpose", "outcome", "duration_ms", "output"),
            *("skill_id", "message_id", "created_at"),
        ]


class CommandQuerySerializer(serializers.Serializer):
    q = serializers.CharField(max_length=1000, default="", allow_blank=True)
    outcome = serializers.ChoiceField(Command.Outcome.values, default="", allow_blank=True)
    limit = serializers.IntegerField(min_value=1, default=20)


class CommandRunsSerializer(serializers.Serializer):
    commands = batch_of(CommandRun)


class Commands(ProjectView):
    serializer_class = CommandSerializer

    @extend_schema(parameters=[CommandQuerySerializer], responses=CommandSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Every run, newest first. With `q`, each fitting command once, best first."""
        query = self.read_query(CommandQuerySerializer)
        if not query["q"]:
            return self.show_page(commands_for(self.actor, query["outcome"]))
        found = search_commands(self.actor, query["q"], query["outcome"], min(query["limit"], MOST_ENTRIES))
        return Response({"results": CommandSerializer(found, many=True).data, "next": None})

    @extend_schema(request=CommandRunsSerializer, responses={200: ResultsSerializer, 201: ResultsSerializer})
    def post(self, request: Request) -> Response:
        return show_results(record_commands(self.actor, self.read_body(CommandRunsSerializer)["commands"]))


class OneCommand(ProjectView):
    serializer_class = CommandSerializer

    def delete(self, request: Request, id: UUID) -> Response:
        forget_command(self.actor, id)
        return Response(status=204)
