"""The API for describing, renaming and pruning tags."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from memory.actions import tags
from memory.queries.tags import tags_for


class TagUsageSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField(allow_blank=True)
    approved = serializers.IntegerField(read_only=True)
    local = serializers.IntegerField(read_only=True, help_text="The caller's own.")
    version = serializers.CharField(
        required=False, help_text="Send it back for a 409 if the tag has changed."
    )


class TagQuerySerializer(serializers.Serializer):
    under = serializers.CharField(default="", allow_blank=True)
    order = serializers.ChoiceField(["name", "use"], default="name")


class RenameSerializer(serializers.Serializer):
    name = serializers.CharField(write_only=True)
    to = serializers.CharField(write_only=True, help_text="A tag that exists merges the two.")
    version = serializers.CharField(write_only=True, required=False, help_text="Of the tag to rename.")
    changed = serializers.IntegerField(read_only=True)
    pending = serializers.IntegerField(read_only=True, help_text="They wait for review.")
    left = serializers.IntegerField(
        read_only=True, help_text="Approved items that the caller could not retag."
    )


class PrunedSerializer(serializers.Serializer):
    pruned = serializers.ListField(child=serializers.CharField(), read_only=True)


class TagDetails(ProjectView):
    serializer_class = TagUsageSerializer

    @extend_schema(parameters=[TagQuerySerializer], responses=TagUsageSerializer(many=True))
    def get(self, request: Request) -> Response:
        found = tags_for(self.actor, **self.read_query(TagQuerySerializer))
        return Response({"results": TagUsageSerializer(found, many=True).data, "next": None})

    @extend_schema(responses={204: None})
    def post(self, request: Request) -> Response:
        """Describes a tag. A blank description removes it."""
        tags.describe_tag(self.actor, **self.read_body(TagUsageSerializer))
        return Response(status=204)


class Rename(ProjectView):
    serializer_class = RenameSerializer

    def post(self, request: Request) -> Response:
        return self.show(tags.rename_tag(self.actor, **self.read_body(RenameSerializer)))


class Prune(ProjectView):
    serializer_class = PrunedSerializer

    def post(self, request: Request) -> Response:
        return self.show({"pruned": tags.prune_tags(self.actor)})
