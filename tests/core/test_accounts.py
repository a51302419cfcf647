import re
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from core.actions.accounts import create_sign_in_link, ensure_administrator
from core.errors import Conflict
from core.models import Endpoint, SignInLink, Token, User
from tests.people import Person

PASSWORD = {"new_password1": "a long enough phrase", "new_password2": "a long enough phrase"}


def test_a_sign_in_link_works_once(db):
    link = create_sign_in_link(ensure_administrator())
    assert Client().get(link, follow=True).context["user"].is_superuser
    again = Client().get(link)
    assert again.status_code == 404 and b"gleanwell link" in again.content


def test_an_old_link_is_refused(db):
    link = create_sign_in_link(ensure_administrator())
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert Client().get(link).status_code == 404


def test_there_is_no_password_until_one_is_set(db):
    administrator = ensure_administrator()
    assert not administrator.has_usable_password()
    browser = Client()
    browser.get(create_sign_in_link(administrator))
    assert browser.post("/password", PASSWORD).status_code == 302
    assert Client().post("/sign-in", {"username": "admin", "password": "wrong"}).status_code == 200
    assert (
        Client().post("/sign-in", {"username": "admin", "password": "a long enough phrase"}).status_code
        == 302
    )
    assert b"Old password" in browser.get("/password").content


def test_an_invitation_survives_a_link_preview(admin):
    link = invite(admin)
    Client().get(link)
    assert Client().post(link).url == "/password"


def test_a_name_that_another_projects_admin_took_first_admits_nobody(admin, outsider):
    squatter = Client()
    squatter.post(invite(outsider, "newcomer"))
    page = admin.page("settings/members", {"name": "Newcomer", "role": "admin"})
    assert "newcomer already exists" in page and "/sign-in/" not in page
    assert squatter.get("/p/acme").status_code == 404
    with pytest.raises(Conflict, match="comes from an invitation"):
        Person("acme", "newcomer", "admin")


def test_an_existing_account_joins_with_both_the_link_and_the_account(admin, teammate, outsider):
    pages = [admin.page("settings/members", {"name": "outsider", "role": "reader"}) for _ in range(2)]
    replaced, link = (re.search(r"/join/[\w-]+", page)[0] for page in pages)
    assert Client().post(link).url.startswith("/sign-in?")
    assert teammate.browser.post(link).status_code == 403
    assert outsider.browser.post(replaced).status_code == 404
    assert b"Join acme" in outsider.browser.get(link).content
    assert outsider.browser.get("/p/acme").status_code == 404
    assert outsider.browser.post(link, follow=True).context["request"].actor.role == "reader"
    assert outsider.browser.post(link).status_code == 404


def invite(person, name="newcomer"):
    found = re.search(r"/sign-in/[\w-]+", person.page("settings/members", {"name": name, "role": "reader"}))
    return found and found[0]


def test_an_invitation_that_was_lost_or_has_expired_can_be_made_again(admin):
    lost = invite(admin)
    invite(admin)
    assert Client().post(lost).status_code == 404
    SignInLink.objects.update(expires_at=timezone.now())
    invite(admin, "another")
    assert Client().post(invite(admin)).url == "/password"


def test_no_new_invitation_opens_another_projects_account_or_one_with_tokens(admin, outsider):
    assert invite(admin) and not invite(outsider) and invite(admin)
    invite(admin, "sender")
    member = Person("acme", "sender", "contributor").actor.token.member
    assert not invite(admin, "sender")
    admin.open("settings/members").press("Remove", near=str(member.id))
    assert not invite(admin, "sender")


def test_an_invitation_ends_when_its_account_is_entered_or_becomes_the_administrators(admin):
    links = [invite(admin), invite(admin, "admin")]
    Client().get(create_sign_in_link(User.objects.get(username="newcomer")))
    ensure_administrator()
    assert [Client().post(link).status_code for link in links] == [404, 404]


def test_the_last_admin_stays(admin):
    member = admin.actor.token.member
    assert "needs an admin" in admin.page(f"settings/members/{member.id}", {"role": "reader"}, expect=409)


def test_tokens_are_stored_hashed_and_can_be_revoked(admin, teammate):
    assert teammate.token not in str(list(Token.objects.values()))
    teammate.call("delete", f"tokens/{admin.actor.token.id}", expect=404)
    admin.call("delete", f"tokens/{teammate.actor.token.id}")
    assert teammate.get("me", expect=401)["code"] == "authentication_failed"


def test_a_token_shrinks_with_its_members_role_and_goes_with_the_member(admin, reviewer):
    member = reviewer.actor.token.member
    admin.open("settings/members").press("Change", near=str(member.id), role="reader")
    assert reviewer.get("me")["role"] == "reader"
    admin.open("settings/members").press("Remove", near=str(member.id))
    reviewer.get("me", expect=401)


def test_a_lesser_token_does_not_demote_its_user(admin):
    ingest = Person("acme", "owner", "ingest")
    assert (ingest.get("me")["role"], admin.get("me")["role"]) == ("ingest", "admin")
    ingest.call("delete", f"tokens/{admin.actor.token.id}", expect=403)


def test_nobody_makes_a_token_above_their_role(teammate):
    teammate.page("settings/tokens", {"name": "more", "role": "admin"}, expect=403)
    assert "gw_" in teammate.page("settings/tokens", {"name": "laptop", "role": "contributor"})


def test_only_the_instances_administrator_manages_models(admin):
    fields = {"name": "big", "base_url": "http://127.0.0.1:1/v1", "model": "m", "api_key": "hush-hush-key"}
    admin.page("settings/models", fields, expect=403)
    admin.browser.force_login(ensure_administrator())
    assert "hush-hush-key" not in admin.page("settings/models", fields)
    assert b"hush-hush-key" not in bytes(Endpoint.objects.get().sealed_api_key)


@pytest.mark.parametrize(
    "body", [b"{broken", b"[" * 100_000, b"\xff\xfe\x00", b"[]", b'{"auto_extract": "perhaps"}']
)
def test_a_bad_body_gets_a_problem_document(admin, body):
    response = admin.api.patch("/api/v1/settings", body, content_type="application/json")
    assert (response.status_code, response["Content-Type"]) == (400, "application/problem+json")
    assert response.json()["code"] in ("invalid", "invalid_json", "too_deep")


def test_unknown_routes_and_missing_tokens_get_problem_documents(client, db):
    assert client.get("/api/v1/nothing").json()["code"] == "not_found"
    assert client.get("/api/v1/items").json()["code"] == "not_authenticated"


def test_the_openapi_document_is_valid_and_complete(client):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", "/dev/null")
    assert "/api/v1/promotions/{id}/verdicts" in client.get("/api/openapi.json").json()["paths"]


def test_a_name_that_is_far_too_long_is_refused_with_the_limit(admin):
    assert "up to 150 letters" in admin.page("settings/members", {"name": "x" * 70_000, "role": "reader"})
