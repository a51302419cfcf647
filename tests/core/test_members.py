"""Inviting people, and their ways in."""

import re

import pytest
from django.contrib.auth.hashers import make_password
from django.test import Client

from core.actions.accounts import create_sign_in_link
from core.models import Member, User
from tests.people import Person
from tests.tabs import Tab

PASSWORD = "a long enough phrase"


def browser(**headers):
    return Client(enforce_csrf_checks=True, headers={"Accept": "text/html", **headers})


def link_in(tab):
    return next(iter(re.findall(r"/(?:sign-in|join)/[\w-]+", tab.text)), None)


def invite(admin, name="rob", role="reader"):
    return link_in(admin.open("settings/members").press("Add member", name=name, role=role))


def accept(link):
    return Tab(browser(), link).press("Accept")


def set_password(tab):
    return tab.press("Save password", new_password1=PASSWORD, new_password2=PASSWORD)


def dropping_the_reply(client, send):
    """As a browser does when a second click comes before the reply to the first."""
    cookies = {name: cookie.value for name, cookie in client.cookies.items()}
    send()
    client.cookies.clear()
    client.cookies.load(cookies)


def is_signed_in(client):
    return client.get("/projects").status_code == 200


def test_an_invitation_outlives_a_reload_and_a_second_click(admin):
    form = admin.open("settings/members")
    link = link_in(form.press("Add member", name="rob"))
    assert not link_in(admin.open("settings/members")) and not link_in(form.press("Add member", name="rob"))
    assert is_signed_in(accept(link).client)


def test_a_double_click_on_accept_or_on_save_password_ends_signed_in(admin):
    link = invite(admin)
    invitation = Tab(browser(), link)
    dropping_the_reply(invitation.client, lambda: invitation.press("Accept"))
    choosing = invitation.press("Accept")
    assert "How rob signs in" in choosing.text == invitation.press("Accept").text
    dropping_the_reply(choosing.client, lambda: set_password(choosing))
    assert set_password(choosing).address == "/p/acme/knowledge"
    assert Tab(browser(), link).status == 404


def test_a_double_click_on_a_sign_in_link_ends_signed_in_in_that_browser_only(admin):
    link, client = create_sign_in_link(admin.actor.user), browser(**{"Upgrade-Insecure-Requests": "1"})
    onward = client.get(link).url
    dropping_the_reply(client, lambda: client.get(onward))
    assert Tab(client, link).address == Tab(client, link).address == "/p/acme/overview"
    assert Tab(browser(**{"Upgrade-Insecure-Requests": "1"}), link).status == 404


def test_a_double_click_on_join_ends_in_the_project(admin, outsider):
    joining = Tab(outsider.browser, invite(admin, "outsider"))
    assert [joining.press("Join").address for _ in range(2)] == ["/p/acme/knowledge"] * 2


def test_someone_locked_out_before_choosing_a_password_can_be_invited_again(admin):
    accept(invite(admin))
    admin.open("settings/members").press("Remove", near="Role of rob")
    choosing = accept(invite(admin))
    spare = invite(admin)
    set_password(choosing)
    assert spare and Tab(browser(), spare).status == 404
    assert "already a member" in admin.open("settings/members").press("Add member", name="rob").text


def test_no_invitation_signs_in_to_an_account_that_is_in_another_project_too(admin, outsider):
    rob = accept(invite(admin)).client
    joining, kept = invite(outsider), invite(admin)
    assert joining.startswith("/join/") and kept.startswith("/sign-in/")
    Tab(rob, joining).press("Join")
    assert Tab(browser(), kept).status == 404 and not invite(admin) and not invite(outsider)


def test_adding_a_pending_member_again_takes_the_new_role(admin, outsider):
    for name in ("rob", "outsider"):
        invite(admin, name)
        link = invite(admin, name.upper(), "reviewer")
    Tab(outsider.browser, link).press("Join")
    roles = dict(admin.actor.project.members.values_list("user__username", "role"))
    assert roles == {"owner": "admin", "rob": "reviewer", "outsider": "reviewer"}


def test_a_removed_invitees_link_is_dead_and_the_name_can_be_invited_again(admin, outsider):
    link, joining = invite(admin), invite(admin, "outsider")
    admin.open("settings/members").press("Remove", near="Role of rob")
    admin.open("settings/members").press("Withdraw")
    assert Tab(browser(), link).status == Tab(outsider.browser, joining).status == 404
    assert is_signed_in(accept(invite(admin)).client)


def sign_in(name):
    tab = Tab(browser(), "/sign-in").press("Sign in", username=name, password=PASSWORD)
    return tab.response.wsgi_request.user.username


@pytest.mark.parametrize(("name", "typed"), [("Rob", "rob"), ("rob", " ROB"), ("Émile", "émile")])
def test_a_name_is_known_in_any_case(admin, name, typed):
    set_password(accept(invite(admin, name)))
    assert sign_in(typed) == name
    assert Person("acme", typed.strip(), "reader").actor.user.username == name
    admin.open("settings/members").press("Remove", near=f"Role of {name}")
    admin.post(f"former-members/{typed.strip()}/purge")


def test_stored_names_that_differ_only_by_case_stay_two_people(admin):
    for name in ("Rob", "rob"):
        User.objects.create(username=name, password=make_password(PASSWORD))
    assert [sign_in(name) for name in ("Rob", "rob", "ROB")] == ["Rob", "rob", ""]
    assert "Type it exactly" in admin.open("settings/members").press("Add member", name="ROB").text
    assert "named rob already exists" in admin.open("settings/members").press("Add member", name="rob").text


def test_an_admin_who_steps_down_or_leaves_lands_on_a_page_that_they_may_see(admin):
    second, third = Person("acme", "second", "admin"), Person("acme", "third", "admin")
    assert second.open("settings/members").press("Change", near="of second", role="reader").status == 200
    assert third.open("settings/members").press("Remove", near="of third").status == 200
    assert sorted(Member.objects.values_list("role", flat=True)) == ["admin", "reader"]


def test_a_refusal_names_the_role_that_is_needed_and_whom_to_ask(teammate):
    detail = teammate.api.post("/api/v1/goals", {"name": "Rules", "instruction": "Keep rules."}).json()[
        "detail"
    ]
    assert "needs the role reviewer or admin, and yours is contributor" in detail and "ask an admin" in detail
