import pytest
from django.utils import timezone

from core.models import Token
from tests.people import Person
from tests.traces.spans import post, stored


def send(client, authorization, path="/v1/logs"):
    return client.post(path, "{}", "application/json", headers={"Authorization": authorization}).status_code


def refusals(person):
    return [(row["name"], row["channel"], row["detail"]) for row in person.list("refusals")]


@pytest.mark.parametrize("scheme", ["Bearer ", "Bearer%20", "bearer%20%20"])
def test_the_header_works_whether_or_not_the_exporter_decodes_it(admin, client, scheme):
    assert (send(client, scheme + admin.token), refusals(admin)) == (200, [])


@pytest.mark.parametrize(("kind", "reply"), [("application/json", b"{}"), ("application/x-protobuf", b"")])
def test_metrics_are_accepted_and_nothing_is_kept(admin, kind, reply):
    assert post(admin, b"{}", "metrics", kind).content == reply
    assert (stored(admin), refusals(admin)) == ({}, [])


@pytest.mark.parametrize(("path", "channel"), [("/v1/logs", "otlp"), ("/api/v1/imports", "api")])
def test_a_missing_or_unknown_token_is_listed_without_anything_that_was_sent(teammate, client, path, channel):
    assert [send(client, header, path) for header in ("", "Bearer mistyped")] == [401, 401]
    assert refusals(teammate) == [
        ("Unknown sender", channel, "Send the header Authorization: Bearer TOKEN."),
        ("Unknown sender", channel, "The token is unknown or was revoked."),
    ]
    assert "The token is unknown" in teammate.page("sources")


def test_a_revoked_token_is_named_only_in_its_project(admin, teammate, outsider, client):
    collector = Person("acme", "collector", "ingest")
    Token.objects.filter(role="ingest").update(name="Collector", revoked_at=timezone.now())
    assert send(client, f"Bearer {collector.token}") == 401
    assert refusals(admin) == [("Collector", "otlp", "The token was revoked.")]
    assert refusals(teammate) == refusals(outsider) == []


def test_a_flood_of_bad_tokens_is_not_a_flood_of_writes(admin, client):
    for number in range(30):
        send(client, f"Bearer guess-{number}")
    [refusal] = admin.list("refusals")
    assert refusal["count"] < 30
