import json
from collections.abc import Mapping
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from rest_framework.parsers import BaseParser

from core.errors import Invalid
from core.json_size import check_size


class JSONParser(BaseParser):
    """DRF's own has no size limit, refuses a BOM and crashes on deep nesting."""

    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        assert parser_context
        if (
            int(parser_context["request"].META.get("CONTENT_LENGTH") or 0)
            > settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        ):
            raise RequestDataTooBig
        return as_json(stream.read())


def as_json(body: bytes) -> Any:
    check_size(body)
    try:
        return json.loads(body)
    except RecursionError:
        raise Invalid("The body is nested too deeply.", code="too_deep") from None
    except ValueError as error:
        raise Invalid(f"The body is not valid JSON: {error}.", code="invalid_json") from None
