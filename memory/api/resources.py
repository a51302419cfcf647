"""The API for resources."""

from uuid import UUID

from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from memory.actions.resources import forget_snapshots, save_resources, set_max_age, stop_tracking
from memory.api.base import ResultsSerializer, batch_of, show_results
from memory.queries import resources
from memory.shapes import LONGEST_AGE_DAYS, Sighting


class ResourceSnapshotSerializer(serializers.Serializer):
    uri = serializers.CharField(source="resource.uri")
    hash = serializers.CharField()
    text = serializers.CharField()
    refresh = serializers.CharField()
    created_at = serializers.DateTimeField()


class ResourceSerializer(serializers.Serializer):
    id = serializers.UUIDField(source="resource.id")
    uri = serializers.CharField(source="resource.uri")
    kind = serializers.CharField(help_text="file, url, command or other.")
    repository = serializers.CharField(source="resource.repository")
    description = serializers.CharField()
    refresh = serializers.CharField()
    hash = serializers.CharField(source="resource.hash")
    keeps_text = serializers.BooleanField(source="resource.keeps_text", help_text="Or only its hash.")
    max_age_days = serializers.IntegerField(source="resource.max_age_days")
    checked_at = serializers.DateTimeField(source="resource.checked_at", allow_null=True)
    changed_at = serializers.DateTimeField(source="resource.changed_at", allow_null=True)
    overdue = serializers.BooleanField(source="is_overdue")
    version = serializers.CharField(source="resource.version")


class MaxAgeSerializer(serializers.Serializer):
    max_age_days = serializers.IntegerField(min_value=1, max_value=LONGEST_AGE_DAYS)
    version = serializers.CharField(default=None, help_text="The resource's, for a 409 if it has changed.")


class ForgettingSerializer(serializers.Serializer):
    stop_tracking = serializers.BooleanField(
        default=False, help_text="Delete the resource too, unless someone else or an item needs it."
    )


class WholeResourceSerializer(ResourceSerializer):
    snapshot = ResourceSnapshotSerializer(allow_null=True)


class ResourceQuerySerializer(serializers.Serializer):
    q = serializers.CharField(max_length=1000, default="", allow_blank=True)


class SightingsSerializer(serializers.Serializer):
    resources = batch_of(Sighting)
    repository = serializers.CharField(
        max_length=500,
        allow_blank=True,
        default=None,
        help_text="The checkout's remote, or blank. Sending it says that git ignores none of these files."
        " Without it a file's hash is kept, and its text is not.",
    )


class Resources(ProjectView):
    @extend_schema(parameters=[ResourceQuerySerializer], responses=ResourceSerializer(many=True))
    def get(self, request: Request) -> Response:
        page = self.paginate_queryset(
            resources.resources_for(self.actor, self.read_query(ResourceQuerySerializer)["q"])
        )
        return self.get_paginated_response(
            ResourceSerializer(resources.as_seen(self.actor, page or []), many=True).data
        )

    @extend_schema(request=SightingsSerializer, responses={200: ResultsSerializer, 201: ResultsSerializer})
    def post(self, request: Request) -> Response:
        """Each is `new`, `unchanged`, `updated`, or `changed`, which makes the items that refer to it suspect."""
        body = self.read_body(SightingsSerializer)
        return show_results(save_resources(self.actor, body["resources"], body["repository"]))


class OneResource(ProjectView):
    serializer_class = WholeResourceSerializer

    def get(self, request: Request, id: UUID) -> Response:
        return self.show(resources.get_resource(self.actor, id=id))

    @extend_schema(request=MaxAgeSerializer)
    def patch(self, request: Request, id: UUID) -> Response:
        set_max_age(self.actor, id, **self.read_body(MaxAgeSerializer))
        return self.get(request, id)

    @extend_schema(parameters=[ForgettingSerializer])
    def delete(self, request: Request, id: UUID) -> Response:
        """Deletes the text of the caller's snapshots, or everyone's for an admin. It is still tracked."""
        is_stopping = self.read_query(ForgettingSerializer)["stop_tracking"]
        (stop_tracking if is_stopping else forget_snapshots)(self.actor, id)
        return Response(status=204)


class Untracked(ProjectView):
    @extend_schema(
        responses=inline_serializer(
            "Untracked", {"uris": serializers.ListField(child=serializers.CharField())}
        )
    )
    def get(self, request: Request) -> Response:
        """Paths that items refer to, and that are no resource yet."""
        return Response({"uris": resources.untracked_files(self.actor)})
