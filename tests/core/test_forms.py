"""What every form shares: it takes effect once, and a refusal loses nothing."""

import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta
from threading import Barrier

import pytest
from django.contrib.auth.hashers import make_password
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.models import F
from django.test import Client
from django.utils import timezone

from core.access import actor_for_token
from core.actions import tokens
from core.actions.endpoints import stored_key_of
from core.errors import Unavailable
from core.models import Endpoint, Handout, Member, Submission, Token, User
from core.submissions import LONGEST_WAIT, Sending
from tests.access.judging import every_row
from tests.tabs import Tab


def token_in(tab):
    return next(iter(re.findall(r"gw_\w+", tab.text)), None)


def strict_tab(person, path):
    """In a browser of its own, whose CSRF tokens are checked."""
    client = Client(enforce_csrf_checks=True, headers={"Accept": "text/html"})
    client.force_login(person.actor.user)
    return Tab(client, f"/p/acme/{path}")


def test_a_token_is_made_once_and_shown_once_after_a_redirect(admin):
    form = admin.open("settings/tokens")
    shown = form.press("Create token", name="laptop")
    assert shown.response.redirect_chain and "no-store" in shown.response["Cache-Control"]
    assert not token_in(admin.open("settings/tokens"))
    again = form.press("Create token", name="laptop")
    assert "already sent this form" in again.text and not token_in(again)
    assert actor_for_token(token_in(shown)).token == Token.objects.get(name="laptop")
    assert token_in(again.press("Create token", name="laptop")) not in (None, token_in(shown))


def test_nothing_typed_or_handed_out_can_be_read_from_what_is_kept(admin, settings):
    form = admin.open("sources/webhooks")
    button = form.html.find("button", string="Create webhook")
    fields = form.fields_of(form.form_of(button), button) | {
        "name": "relay",
        "secret": "whsec_" + "quokkaAA" * 4,
    }
    assert admin.browser.post(form.address, fields).status_code == 302
    kept = [*Submission.objects.values_list().get(), *Handout.objects.values_list().get()]
    sessions = [session.get_decoded() for session in Session.objects.all()]
    stored = b"".join(
        bytes(value) if isinstance(value, memoryview) else repr(value).encode() for value in kept + sessions
    )
    # The key to those rows.
    assert admin.browser.cookies[settings.CSRF_COOKIE_NAME].value not in str(every_row())
    assert b"quokka" not in stored and b"relay" not in stored and b"webhooks" not in stored
    assert "quokka" in admin.open("sources/webhooks").text and not Handout.objects.exists()


def sent_at_once(form, **typed):
    """The replies to four requests that are alike in every byte."""
    fields, together = {"csrfmiddlewaretoken": form.html.find("input")["value"], **typed}, Barrier(4)

    def send(_):
        client = Client(enforce_csrf_checks=True)
        client.cookies.update(form.client.cookies)
        together.wait()
        try:
            return client.post(form.address, fields)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(send, range(4)))


@pytest.mark.django_db(transaction=True)
def test_identical_submissions_that_arrive_at_once_make_one_token(admin):
    form = strict_tab(admin, "settings/tokens")
    assert {reply["Location"] for reply in sent_at_once(form, name="laptop", role="reader")} == {form.address}
    assert actor_for_token(token_in(Tab(form.client, form.address))).token == Token.objects.get(name="laptop")


@pytest.mark.django_db(transaction=True)
def test_identical_mistakes_that_arrive_at_once_are_each_explained(admin):
    replies = sent_at_once(strict_tab(admin, "settings/tokens"), name="", role="reader")
    assert all("This field is required" in reply.text for reply in replies)
    assert not Submission.objects.exists()


def test_after_back_other_values_are_a_new_submission(admin):
    form = admin.open("settings/tokens")
    assert token_in(form.press("Create token", name="laptop")) and token_in(
        form.press("Create token", name="CI")
    )


def test_a_form_whose_server_was_killed_is_neither_repeated_nor_stuck(admin, monkeypatch):
    form = admin.open("settings/tokens")
    with monkeypatch.context() as patch:
        patch.setattr(Sending, "finish", lambda *arguments: None)
        form.press("Create token", name="laptop")
    Submission.objects.update(started_at=timezone.now() - LONGEST_WAIT)
    refused = form.press("Create token", name="laptop")
    assert refused.status == 409 and "whether it took effect" in refused.text
    assert Token.objects.filter(name="laptop").count() == 1
    assert token_in(refused.press("Create token"))


def test_a_second_click_on_accept_signs_in_only_for_a_short_while(admin):
    link = re.search(r"/sign-in/\S+", admin.open("settings/members").press("Add member", name="rob").text)[0]
    form = Tab(Client(enforce_csrf_checks=True), link)
    first_cookies = deepcopy(form.client.cookies)

    def click():
        form.client.cookies = deepcopy(first_cookies)
        return form.press("Accept")

    assert click().address == click().address == "/password"
    Submission.objects.update(expires_at=F("expires_at") - timedelta(minutes=10))
    assert "already used" in click().text


def test_going_back_to_a_form_after_another_uses_it_again(admin, teammate):
    off = teammate.open("settings")
    off.press("Nominate my new items").press("Stop nominating")
    assert "already sent" not in off.press("Nominate my new items").text
    assert Member.objects.get(user__username="teammate").auto_nominate


def test_a_refused_form_comes_back_filled_in_and_can_be_sent_again(admin, monkeypatch):
    def refuse(*arguments, **fields):
        raise Unavailable("Not just now.")

    form = admin.open("settings/tokens")
    with monkeypatch.context() as patch:
        patch.setattr(tokens, "create_token", refuse)
        refused = form.press("Create token", name='my "<b>laptop', role="reader")
    assert refused.status == 503 and "Not just now." in refused.text and refused.html.select(".sidebar")
    made = actor_for_token(token_in(refused.press("Create token"))).token
    assert (made.name, made.role) == ('my "<b>laptop', "reader")
    assert token_in(form.press("Create token", name='my "<b>laptop', role="reader"))


def test_a_refusal_shows_on_the_page_of_the_form_and_in_its_row(admin, teammate):
    refused = admin.open("settings/members").press("Change", near="Role of owner", role="reader")
    assert refused.status == 409 and "A project needs an admin" in refused.text
    chosen = {
        menu["aria-label"]: menu.select_one("[selected]").text for menu in refused.html.select("td select")
    }
    assert chosen == {"Role of owner": "reader", "Role of teammate": "contributor"}
    assert refused.press("Add member", name="rob").status == 200


def test_what_was_typed_is_offered_when_its_page_is_no_longer_allowed(admin, teammate):
    form = teammate.open("knowledge/new")
    Member.objects.filter(user__username="teammate").update(role="reader")
    refused = form.press("Save", title="Use pnpm", content="Always use pnpm here.")
    assert (
        refused.status == 403 and "Always use pnpm here." in refused.text and refused.html.select(".sidebar")
    )


def test_an_expired_page_says_so_and_keeps_what_was_typed(admin, settings):
    form = strict_tab(admin, "knowledge/new")
    del form.client.cookies[settings.CSRF_COOKIE_NAME]
    refused = form.press("Save", title="Use pnpm", content="\nAlways use pnpm here.")
    assert refused.status == 403 and "This page had expired" in refused.text and not admin.list("items")
    refused.press("Save")
    assert [item["content"] for item in admin.list("items")] == ["Always use pnpm here."]


def test_an_expired_page_keeps_a_typed_key_and_no_password(admin, settings):
    User.objects.update(is_superuser=True, password=make_password("the usual password"))
    form = strict_tab(admin, "settings/models")
    account = Tab(form.client, "/password")
    del form.client.cookies[settings.CSRF_COOKIE_NAME]
    typed = {"name": "paid", "base_url": "http://127.0.0.1:9/v1", "model": "m", "api_key": "made-up-key"}
    form.press("Save model", **typed).press("Save model")
    assert stored_key_of(Endpoint.objects.get()) == "made-up-key"
    refused = account.press("Save password", old_password="the usual password")
    assert "This page had expired" in refused.text and "usual" not in refused.response.text


def test_a_form_from_another_site_is_not_filled_in(admin):
    form = strict_tab(admin, "knowledge/new")
    fields = {"csrfmiddlewaretoken": "x", "content": "Planted by another site."}
    refused = form.client.post(form.address, fields, headers={"Origin": "http://elsewhere.test"})
    assert (
        refused.status_code == 403 and "did not come from" in refused.text and "Planted" not in refused.text
    )


def test_a_form_can_be_sent_again_after_signing_in_again(admin, settings):
    form = strict_tab(admin, "knowledge/new")
    del form.client.cookies[settings.SESSION_COOKIE_NAME]
    refused = form.press("Save", title="Use pnpm", content="Always use pnpm here.")
    assert "You are signed out" in refused.text and "Always use pnpm here." in refused.text
    form.client.force_login(admin.actor.user)
    refused.press("Send it again")
    assert [item["title"] for item in admin.list("items")] == ["Use pnpm"]


def test_the_page_for_an_ended_session_holds_no_password(admin, settings):
    User.objects.update(password=make_password("the usual password"))
    form = Tab(strict_tab(admin, "settings").client, "/password")
    del form.client.cookies[settings.SESSION_COOKIE_NAME]
    refused = form.press(
        "Save password", old_password="the usual password", new_password1="quokka and numbat"
    )
    assert "You are signed out" in refused.text and not re.search("usual|quokka", refused.response.text)


@pytest.mark.parametrize(("path", "status"), [("nowhere", 404), ("settings/members", 403)])
def test_a_page_that_is_missing_or_forbidden_keeps_the_sidebar(teammate, outsider, path, status):
    refused = teammate.open(path)
    assert refused.status == status and refused.html.select(".sidebar")
    assert not Tab(outsider.browser, f"/p/acme/{path}").html.select(".sidebar")


def test_opening_the_address_that_a_form_posts_to_says_what_to_do(admin):
    opened = admin.open("settings/auto-nominate")
    assert opened.status == 405 and "use its button" in opened.text


def test_the_cache_cannot_give_a_fragment_for_a_page(admin):
    fragment = admin.browser.get("/p/acme/knowledge", headers={"HX-Request": "true"})
    assert "no-store" in fragment["Cache-Control"]
    assert "HX-Request" in admin.open("knowledge").response["Vary"]


def test_too_many_files_are_refused_for_that_reason_on_the_upload_page(admin):
    files = [SimpleUploadedFile(f"{number}.json", b"[]") for number in range(101)]
    refused = admin.open("sources/upload").press("Upload", files=files)
    assert refused.status == 413 and "more than 100 files" in refused.text and refused.html.select("#files")


def test_a_crash_gives_back_what_was_typed_and_lets_the_form_be_sent_again(admin, monkeypatch):
    form = admin.open("settings/tokens")
    admin.browser.raise_request_exception = False
    with monkeypatch.context() as patch:
        patch.setattr(tokens, "create_token", None)
        crashed = form.press("Create token", name="my old laptop")
    assert crashed.status == 500 and "my old laptop" in crashed.text and "Gleanwell" in crashed.text
    assert token_in(form.press("Create token", name="my old laptop"))
