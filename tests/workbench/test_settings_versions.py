"""A setting that is saved from an old page does not overwrite someone else's change."""

import pytest

from core.models import EmbeddingEndpoint, User
from core.vault import seal
from workbench.models import Digest

HOOK = "http://127.0.0.1:1"


@pytest.mark.parametrize(
    ("path", "button", "field", "api", "name"),
    [
        ("settings", "Save", "daily_token_cap", "settings", "daily_token_cap"),
        ("settings/policy", "Save the team", "team-stale_after_days", "policies/team", "stale_after_days"),
        (
            "settings/policy",
            "Save the commons",
            "commons-corroborations",
            "policies/commons",
            "corroborations",
        ),
    ],
)
def test_an_old_page_is_refused_even_after_a_mistake_and_can_then_be_saved(
    admin, path, button, field, api, name
):
    old = admin.open(path)
    assert "Saved." in admin.open(path).press(button, **{field: 77}).text
    assert "has changed" not in old.press(button, **{field: 77}).text
    refused = old.press(button, **{field: -1}).press(button, **{field: -2}).press(button, **{field: 55})
    assert "has changed" in refused.text and ": 77" in refused.text and admin.get(api)[name] == 77
    refused.press(button)
    assert admin.get(api)[name] == 55


@pytest.mark.parametrize(
    ("method", "path", "name"),
    [
        ("patch", "settings", "daily_token_cap"),
        ("patch", "policies/team", "stale_after_days"),
        ("put", "retention", "days"),
    ],
)
def test_the_api_takes_an_optional_version(admin, method, path, name):
    version = admin.get(path)["version"]
    changed = admin.call(method, path, {name: 7, "version": version})
    assert admin.call(method, path, {name: 7, "version": version})["version"] == changed["version"] != version
    assert admin.call(method, path, {name: 8, "version": version}, expect=409)["code"] == "stale"
    assert admin.call(method, path, {name: 9})[name] == 9


def test_a_role_is_not_changed_from_an_old_page(admin, teammate):
    old = admin.open("settings/members")
    admin.open("settings/members").press("Change", near="of teammate", role="reader")
    refused = old.press("Change", near="of teammate", role="reviewer")
    assert "Role: reader" in refused.text and teammate.get("me")["role"] == "reader"
    assert "now has the role reviewer" in refused.press("Change", near="of teammate").text


def test_a_period_is_not_confirmed_over_a_change_since_its_form_was_opened(admin):
    old = admin.open("settings/retention")
    admin.call("put", "retention", {"days": 365})
    refused = old.press("Continue", days=30).press("Set the period")
    assert "Days to keep: 365" in refused.text and admin.get("retention")["days"] == 365
    refused.press("Continue").press("Set the period")
    assert admin.get("retention")["days"] == 30


def test_a_digest_is_neither_replaced_nor_removed_from_an_old_page(admin):
    User.objects.update(is_superuser=True)
    old = admin.open("settings/digest").press("Save", url=f"{HOOK}/first")
    admin.open("settings/digest").press("Save", url=f"{HOOK}/second")
    theirs = Digest.objects.get().state
    assert "has changed" in old.press("Save", url=f"{HOOK}/third").text and old.press("Remove").status == 409
    assert Digest.objects.get().state == theirs


def test_an_embedding_model_is_not_dropped_from_an_old_page(admin):
    User.objects.update(is_superuser=True)
    EmbeddingEndpoint.objects.create(
        id=1, base_url=HOOK, model="first", sealed_api_key=seal(b""), centre=bytes(16)
    )
    old = admin.open("settings/search")
    EmbeddingEndpoint.objects.update(model="second")
    refused = old.press("Go back to the local")
    assert refused.status == 409 and EmbeddingEndpoint.objects.exists()
    assert "local model is now in use" in refused.press("Go back to the local").text
