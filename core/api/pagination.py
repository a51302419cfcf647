from typing import Any

from django.core.exceptions import ValidationError
from django.db import DataError
from django.db.models import QuerySet
from rest_framework.exceptions import NotFound
from rest_framework.pagination import CursorPagination
from rest_framework.response import Response

from core.errors import Invalid


class Pagination(CursorPagination):
    """Pages through a queryset in its own order. A cursor stays right while rows come and go."""

    page_size = 50
    page_size_query_param = "limit"
    max_page_size = 200
    # Rows that tie on the first ordering field are counted off, however many there are.
    offset_cutoff = 10**9

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any] | None:
        try:
            return super().paginate_queryset(queryset, request, view)
        except (ValidationError, ValueError, OverflowError, DataError):
            # DRF checks a cursor's form, but not that its position suits the list.
            if self.cursor_query_param not in request.query_params:
                raise
            raise NotFound(self.invalid_cursor_message) from None

    def get_page_size(self, request: Any) -> int:
        asked = request.query_params.get("limit") or str(self.page_size)
        if not (asked.isdecimal() and len(asked) < 19 and int(asked)):
            raise Invalid(f"limit: Give a whole number from 1 to {self.max_page_size}.")
        return min(int(asked), self.max_page_size)

    def get_ordering(self, request: Any, queryset: QuerySet, view: Any) -> tuple[str, ...]:
        return tuple(str(field) for field in queryset.query.order_by)

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": "string", "format": "uri", "nullable": True}
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {"results": schema, "next": link},
        }
