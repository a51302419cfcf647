import logging
from collections.abc import Callable
from typing import Any, cast

from django.db import DatabaseError
from django.db.models import QuerySet
from rest_framework.generics import GenericAPIView
from rest_framework.permissions import IsAuthenticated
from rest_framework.response import Response
from rest_framework.serializers import ListField, Serializer

from core import erasures
from core.access import Actor
from core.errors import Invalid
from core.marks import DELIVERED

logger = logging.getLogger(__name__)


class ProjectView(GenericAPIView):
    """A route inside the token's project. The actions and queries that it calls check the role."""

    permission_classes = [IsAuthenticated]

    def dispatch(self, *arguments: Any, **options: Any) -> Any:
        with erasures.following():
            return super().dispatch(*arguments, **options)

    def initial(self, *arguments: Any, **options: Any) -> None:
        super().initial(*arguments, **options)
        erasures.follow(self.actor.project)

    @property
    def actor(self) -> Actor:
        return cast(Actor, self.request.auth)

    def read_body(self, shape: type[Serializer], *, partial: bool = False) -> dict[str, Any]:
        return _validated(shape(data=self.request.data, partial=partial))

    def read_query(self, shape: type[Serializer]) -> dict[str, Any]:
        given, fields = self.request.query_params, shape._declared_fields
        lists = {name: given.getlist(name) for name in given if isinstance(fields.get(name), ListField)}
        for name in fields.keys() - lists.keys():
            if len(set(given.getlist(name))) > 1:
                raise Invalid(f"{name}: Give one value, not several.")
        return _validated(shape(data=given.dict() | lists))

    def show(self, row: Any, status: int = 200) -> Response:
        return Response(self.get_serializer(row).data, status=status)

    def show_page(self, rows: QuerySet) -> Response:
        """`rows` must be ordered."""
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(rows), many=True).data)

    def options(self, request: Any, *arguments: Any, **options: Any) -> Response:
        return Response(status=204)


class MarkedSerializer(Serializer):
    # Marked, so that an agent's copy of these words is no evidence. A docstring would describe every subclass.
    def to_representation(self, shown: object) -> dict[str, Any]:
        return {"source": DELIVERED, **super().to_representation(shown)}


class RecordedResponse(Response):
    """Writes its record once it has been sent, so that a busy or full database neither slows nor fails a read."""

    def __init__(self, data: Any, record: Callable[[], object], **options: Any) -> None:
        super().__init__(data, **options)
        self.record = record

    def close(self) -> None:
        try:
            self.record()
        except DatabaseError as error:
            logger.error("Could not record what was served: %s", error)
        finally:
            super().close()


def _validated(serializer: Serializer) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
