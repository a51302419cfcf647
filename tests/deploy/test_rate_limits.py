import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client

from core import attempts
from core.actions.accounts import create_sign_in_link
from core.attempts import MOST_FOR_AN_ACCOUNT, MOST_FROM_AN_ADDRESS
from core.models import Attempts, User

RIGHT = "a long enough phrase"


@pytest.fixture
def user(db):
    return User.objects.create_user("owner", password=RIGHT)


def sign_in(name, password="wrong", address="192.0.2.1"):
    return Client(REMOTE_ADDR=address).post("/sign-in", {"username": name, "password": password})


def test_guesses_at_one_account_are_stopped_from_any_address_until_the_time_is_up(user, monkeypatch):
    for number in range(MOST_FOR_AN_ACCOUNT):
        assert sign_in((" owner", "ｏwner")[number % 2], address=f"192.0.2.{number}").status_code == 200
    refused = sign_in("owner", RIGHT, "192.0.2.200")
    assert refused.status_code == 429 and b"Try again in 15 minutes" in refused.content
    assert Client().get(create_sign_in_link(user)).status_code == 302
    later = time.time() + int(refused["Retry-After"])
    monkeypatch.setattr(attempts._Limit, "timer", lambda self: later)
    assert sign_in("owner", RIGHT).status_code == 302


def test_guesses_from_one_network_are_stopped_for_any_account(user):
    for number in range(MOST_FROM_AN_ADDRESS):
        assert sign_in("owner", RIGHT, "2001:db8::1").status_code == 302
        assert sign_in(f"guess-{number}", address=f"2001:db8::{number}").status_code == 200
    assert sign_in("owner", RIGHT, "2001:db8::ffff").status_code == 429
    assert sign_in("owner", RIGHT, "2001:db8:1::1").status_code == 302
    assert "guess" not in str(list(Attempts.objects.values()))


def test_others_guesses_do_not_shut_out_a_browser_that_has_signed_in_before(user):
    def try_in(browser, name, password):
        return browser.post("/sign-in", {"username": name, "password": password}).status_code

    User.objects.create_user("outsider", password=RIGHT)
    own, other = Client(), Client()
    assert try_in(own, "owner", RIGHT) == try_in(other, "outsider", RIGHT) == 302
    for _ in range(MOST_FOR_AN_ACCOUNT):
        assert try_in(other, "owner", "wrong") == 200
    assert (try_in(other, "owner", RIGHT), try_in(own, "owner", RIGHT)) == (429, 302)
    assert [try_in(own, "owner", "wrong") for _ in range(MOST_FOR_AN_ACCOUNT + 1)][-2:] == [200, 429]


def test_guesses_at_links_are_stopped_and_a_good_link_still_works(user):
    invitation = create_sign_in_link(user, invitation=True)
    assert {Client().get(f"/sign-in/guess{n}").status_code for n in range(MOST_FROM_AN_ADDRESS)} == {404}
    assert Client().get("/sign-in/guess").status_code == 429
    assert Client().post(invitation).status_code == 302


def test_guesses_at_the_old_password_are_stopped_but_a_weak_new_one_is_no_guess(user, client):
    def change(old, new):
        return client.post("/password", {"old_password": old, "new_password1": new, "new_password2": new})

    client.force_login(user)
    for _ in range(MOST_FOR_AN_ACCOUNT):
        assert change(RIGHT, "short").status_code == change("wrong", "another long phrase").status_code == 200
    assert int(change(RIGHT, "another long phrase")["Retry-After"]) > 0


def test_guesses_sent_together_do_not_pass_the_limit(transactional_db):
    def guess(_):
        try:
            return sign_in("nobody").status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as threads:
        statuses = list(threads.map(guess, range(24)))
    assert (statuses.count(200), statuses.count(429)) == (MOST_FOR_AN_ACCOUNT, 24 - MOST_FOR_AN_ACCOUNT)


@pytest.mark.parametrize(
    ("asked", "page"), [("/projects", "/projects"), ("//example.com", "/"), ("tokens", "/")]
)
def test_signing_in_leads_only_to_a_page_of_this_server(user, client, asked, page):
    assert client.post("/sign-in", {"username": "owner", "password": RIGHT, "next": asked}).url == page
