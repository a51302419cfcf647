"""What the OpenAPI document says of every route."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema

PROBLEM = {
    "type": "object",
    "required": ["status", "code", "detail"],
    "properties": {"status": {"type": "integer"}, "code": {"type": "string"}, "detail": {"type": "string"}},
}


class Schema(AutoSchema):
    def get_operation(self, *arguments: Any, **options: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*arguments, **options)
        if operation:
            content = {"application/problem+json": {"schema": PROBLEM}}
            operation["responses"]["default"] = {"description": "An RFC 9457 problem", "content": content}
        return operation

    def _map_serializer_field(self, *arguments: Any, **options: Any) -> Any:
        schema = super()._map_serializer_field(*arguments, **options)  # type: ignore[no-untyped-call]
        # A JSON field that may be null comes as "exactly one of anything and null", which null then fails.
        if schema and {} in schema.get("oneOf", ()):
            del schema["oneOf"]
        return schema


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "core.api.authentication.BearerToken"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
