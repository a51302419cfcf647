from typing import Any, cast

from django.db.models import QuerySet
from rest_framework.generics import GenericAPIView
from rest_framework.permissions import IsAuthenticated
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from core.access import Actor


class ProjectView(GenericAPIView):
    """A route inside the token's project. The actions and queries that it calls check the role."""

    permission_classes = [IsAuthenticated]

    @property
    def actor(self) -> Actor:
        return cast(Actor, self.request.auth)

    def read_body(self, shape: type[Serializer], *, partial: bool = False) -> dict[str, Any]:
        return _validated(shape(data=self.request.data, partial=partial))

    def read_query(self, shape: type[Serializer]) -> dict[str, Any]:
        return _validated(shape(data=self.request.query_params.dict()))

    def show(self, row: Any, status: int = 200) -> Response:
        return Response(self.get_serializer(row).data, status=status)

    def show_page(self, rows: QuerySet) -> Response:
        """`rows` must be ordered."""
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(rows), many=True).data)

    def options(self, request: Any, *arguments: Any, **options: Any) -> Response:
        return Response(status=204)


def _validated(serializer: Serializer) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
