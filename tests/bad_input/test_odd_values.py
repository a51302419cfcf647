"""Each field of each route, page and tool, given values that databases and parsers stumble on."""

import inspect
import random
import re
from dataclasses import replace
from urllib.parse import urlencode, urlsplit

import pytest
from django.urls import resolve
from drf_spectacular.generators import SchemaGenerator

from gleanwell.mcp.tools import TOOLS
from tests.access.judging import undone
from tests.effort import EFFORT
from tests.routes import calls, send

TEXTS = ["a\0b", "a\ud800b", "", "ß" * 70_000, "²", "9" * 5000]
NUMBERS = [2**63, -(2**63) - 1, 1e308, float("nan"), -1]
TIMES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0001-01-01", "9999-12-31", "2026-02-30"]
SHAPES = [None, True, [], [None], {"a\0": {"\ud800": []}}]
ODD = [*TEXTS, *NUMBERS, *TIMES, *SHAPES]
# No document lists what a page reads from its address, so that is taken from its module.
PAGE_PARAMETER = re.compile(
    r'GET(?:\.get\(|\[)"(\w+)"|^    (\w+) = forms\.|(page)_(?:of|from)\(', re.MULTILINE
)
TRIES = 300


def type_of(schema):
    kinds = str([schema.get("format"), schema.get("type")])
    return next((kind for kind in ("date-time", "integer") if kind in kinds), "other")


def variants(value, schema, definitions):
    """Functions that put something at each place that the value has, or that its schema offers.

    Each comes with the type that belongs there.
    """
    while "$ref" in schema or schema.keys() & {"anyOf", "oneOf", "allOf"}:
        options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
        schema = options[0] if options else definitions[schema["$ref"].rpartition("/")[2]]
    yield (lambda odd: odd), type_of(schema)
    if isinstance(value, list) or "items" in schema:
        for put, kind in variants(value[0] if value else None, schema.get("items", {}), definitions):
            yield (lambda odd, put=put: [put(odd)]), kind
    elif isinstance(value, dict) or "properties" in schema:
        fields, known = schema.get("properties", {}), value or {}
        for name in dict.fromkeys([*known, *fields]):
            for put, kind in variants(known.get(name), fields.get(name, {}), definitions):
                yield (lambda odd, put=put, name=name: known | {name: put(odd)}), kind


def parameters_of(call):
    view = inspect.unwrap(resolve(urlsplit(call.path).path).func)
    return ["".join(found) for found in PAGE_PARAMETER.findall(inspect.getsource(inspect.getmodule(view)))]


def spoilers(call, document):
    """Functions from an odd value to the call with that value somewhere in it, each with the place's type."""
    operation = document["paths"].get(call.template, {}).get(call.method.lower(), {})
    content = operation.get("requestBody", {}).get("content", {})
    schema, definitions = (
        content.get("application/json", {}).get("schema", {}),
        document["components"]["schemas"],
    )
    if tool := TOOLS.get(call.path.removeprefix("/api/v1/tools/")):
        arguments = tool.model_json_schema()
        schema = {"properties": {"arguments": arguments, "repository": {}}}
        definitions = arguments.get("$defs", {})
    if call.method != "GET":
        places = list(variants(call.body, schema, definitions))
        # A form is always fields.
        for put, kind in places if call.takes_a_token else places[1:]:
            yield (lambda odd, put=put: replace(call, body=put(odd))), kind
        return
    listed = {one["name"]: one["schema"] for one in operation.get("parameters", ()) if one["in"] == "query"}
    for name in dict.fromkeys([*call.query, *(listed if call.takes_a_token else parameters_of(call))]):

        def with_parameter(odd, name=name):
            query = urlencode(call.query | {name: odd}, errors="surrogatepass")
            return replace(call, path=f"{urlsplit(call.path).path}?{query}")

        yield with_parameter, type_of(listed.get(name, {}))


@pytest.mark.slow
def test_no_odd_value_in_any_field_gets_a_server_error(stage):
    document, faults = SchemaGenerator().get_schema(public=True), {}
    places = [(call, *place) for call in calls(stage) if call.allowed for place in spoilers(call, document)]
    # Every time and number gets its own odd values. Of the rest, what cannot be stored breaks the most.
    chance, own = random.Random(0), {"date-time": TIMES, "integer": NUMBERS[:2], "other": []}
    tries = [(call, spoil, odd) for call, spoil, kind in places for odd in own[kind]]
    for values in (ODD[:2], ODD[2:]):
        batch = [(call, spoil, odd) for call, spoil, _ in places for odd in values]
        tries += chance.sample(batch, min(len(batch), TRIES * EFFORT))
    for call, spoil, odd in tries:
        with undone():
            response = send(stage, spoiled := spoil(odd), call.allowed[-1])
        if response.status_code >= 500:
            cause = f"{response.exc_info and response.exc_info[1]!r:.100}"
            faults.setdefault(
                f"{call.method} {call.route}: {cause}", f"{spoiled.path:.150} {spoiled.body!a:.200}"
            )
    if faults:
        pytest.fail("\n".join(f"{where}\n    {sent}" for where, sent in faults.items()), pytrace=False)
    assert len(places) > 1000
