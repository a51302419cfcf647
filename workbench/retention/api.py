from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.api.versions import VersionField
from workbench.retention.actions import set_retention
from workbench.retention.queries import LONGEST_DAYS, preview, retention_of


class PeriodSerializer(serializers.Serializer):
    days = serializers.IntegerField(
        min_value=1, max_value=LONGEST_DAYS, allow_null=True, help_text="Null keeps traces for ever."
    )
    include_unread = serializers.BooleanField(
        default=False, help_text="Also conversations that no goal has read, or that one failed to."
    )


class RetentionSerializer(PeriodSerializer):
    version = VersionField()


class RetentionPreviewSerializer(serializers.Serializer):
    conversations = serializers.IntegerField()
    messages = serializers.IntegerField()
    held_back = serializers.IntegerField(help_text="Conversations as old that stay until they are read.")


class Period(ProjectView):
    serializer_class = RetentionSerializer

    def get(self, request: Request) -> Response:
        return self.show(retention_of(self.actor))

    def put(self, request: Request) -> Response:
        """Deleting starts at once, and cannot be undone. Items keep their quotes."""
        return self.show(set_retention(self.actor, **self.read_body(RetentionSerializer)))


class PeriodPreview(ProjectView):
    serializer_class = RetentionPreviewSerializer

    @extend_schema(parameters=[PeriodSerializer])
    def get(self, request: Request) -> Response:
        """What that period would delete now."""
        return self.show(preview(self.actor, **self.read_query(PeriodSerializer)))


urlpatterns = [path("retention", Period.as_view()), path("retention/preview", PeriodPreview.as_view())]
