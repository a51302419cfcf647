"""The API for the export."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from review.export.writing import export_project


class Export(ProjectView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """Every signed record that the caller may read, for `gleanwell knowledge verify`."""
        return Response(export_project(self.actor))
