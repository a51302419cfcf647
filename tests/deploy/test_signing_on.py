"""Who gets which account. test_behind_nginx.py signs on through a real provider."""

from contextlib import nullcontext

import pytest

from core.access import projects_of
from core.actions.accounts import create_sign_in_link, ensure_administrator, has_way_in
from core.actions.inviting import add_member
from core.actions.signing_on import accept_invitation, link_account, sign_on, unlink_account
from core.errors import Conflict, Forbidden, NotFound
from core.models import SignInLink, User


def person(subject="1", email="Newcomer@example.com", **claims):
    return {"iss": "https://id.example.com", "sub": subject, "email": email, "email_verified": True, **claims}


def test_signing_on_gives_an_account_and_no_project(admin):
    user = sign_on(person(preferred_username="owner"))
    assert (user.username, user.is_superuser, user.has_usable_password()) == (
        "newcomer@example.com",
        False,
        False,
    )
    assert not projects_of(user).exists()
    assert sign_on(person(email="renamed@example.com")) == user


@pytest.mark.parametrize(
    "claims", [{"email_verified": False}, {"email_verified": "false"}, {"email": "owner"}, {"email": None}]
)
def test_without_a_verified_address_there_is_no_account(admin, claims):
    with pytest.raises(Forbidden, match="invitation"):
        sign_on(person(**claims))


GOOGLE = "https://accounts.google.com"
ENTRA = "https://login.microsoftonline.com/0f0f0f0f-0000-4000-8000-000000000000/v2.0"


@pytest.mark.parametrize(
    ("claims", "joins"),
    [
        ({"iss": GOOGLE, "email_verified": True}, False),
        ({"iss": "accounts.google.com", "email_verified": True}, False),
        ({"iss": GOOGLE, "email_verified": True, "hd": "other.example"}, False),
        ({"iss": GOOGLE, "email_verified": False, "hd": "example.com"}, False),
        ({"iss": GOOGLE, "email_verified": True, "hd": "example.com"}, True),
        ({"iss": GOOGLE, "email_verified": True, "email": "someone@gmail.com"}, True),
        ({"iss": ENTRA}, False),
        ({"iss": ENTRA, "xms_edov": False}, False),
        ({"iss": ENTRA, "xms_edov": True}, True),
        ({"iss": ENTRA, "xms_edov": "1"}, True),
    ],
)
def test_an_address_counts_only_where_its_provider_answers_for_the_domain(admin, settings, claims, joins):
    settings.OIDC_DOMAINS, settings.OIDC_JOIN = ["example.com", "gmail.com"], [("acme", "reader")]
    with nullcontext() if joins else pytest.raises(Forbidden, match="not verified"):
        assert sign_on({"sub": "1", "email": "newcomer@example.com", **claims}).memberships.exists()


def test_an_address_is_added_by_name_only_if_the_provider_has_vouched_for_it(admin, outsider, settings):
    add_member(outsider.actor, "taken@example.com", "reader", "")
    settings.OIDC_ISSUER = "https://id.example.com"
    add_member(outsider.actor, "newcomer@example.com", "reader", "")
    newcomer = sign_on(person())
    for name in ("taken@example.com", "newcomer@example.com"):
        add_member(admin.actor, name, "reader", "")
    assert [member.user for member in admin.actor.project.members.filter(role="reader")] == [newcomer]


@pytest.mark.parametrize("other", [{"subject": "2"}, {"iss": "https://other.example.com"}])
def test_the_same_address_does_not_open_an_existing_account(db, other):
    sign_on(person())
    with pytest.raises(Conflict, match="not linked"):
        sign_on(person(**other))


def test_listed_domains_join_the_listed_projects_once(admin, settings):
    settings.OIDC_DOMAINS, settings.OIDC_JOIN = ["Example.com"], [("acme", "reader"), ("absent", "admin")]
    with pytest.raises(Forbidden):
        sign_on(person(email="outsider@notexample.com"))
    member = sign_on(person()).memberships.get()
    assert (member.project.slug, member.role) == ("acme", "reader")
    admin.open("settings/members").press("Remove", near=str(member.id))
    assert not sign_on(person()).memberships.exists()


def test_an_invitation_is_spent_only_when_it_links(teammate):
    sign_on(person("taken"))
    create_sign_in_link(teammate.actor.user, invitation=True)
    invitation = SignInLink.objects.get().id
    with pytest.raises(Conflict, match="already belongs"):
        accept_invitation(invitation, person("taken"))
    assert accept_invitation(invitation, person(email=None)) == sign_on(person()) == teammate.actor.user
    with pytest.raises(NotFound):
        accept_invitation(invitation, person("late"))


def test_inviting_an_address_neither_takes_its_account_nor_keeps_its_owner_out(outsider, client, settings):
    settings.OIDC_ISSUER = "https://id.example.com"
    link = add_member(outsider.actor, "newcomer@example.com", "reader", "").link
    assert b"choose a password" not in client.get(link).content
    with pytest.raises(Forbidden, match="not verified that address"):
        accept_invitation(SignInLink.objects.get().id, person("2", "outsider@example.com"))
    assert sign_on(person()).memberships.get().role == "reader"
    assert client.post(link).status_code == 404


def test_an_administrator_who_signs_on_needs_no_link_in_the_servers_output(db, settings):
    link_account(administrator := ensure_administrator(), person())
    assert not has_way_in(administrator)
    settings.OIDC_ISSUER = "https://id.example.com"
    assert has_way_in(administrator)


def test_the_only_way_in_cannot_be_unlinked_and_a_closed_account_stays_closed(teammate):
    link_account(teammate.actor.user, person())
    with pytest.raises(Conflict):
        unlink_account(teammate.actor.user)
    User.objects.update(is_active=False)
    with pytest.raises(Forbidden, match="switched off"):
        sign_on(person())


def test_passwords_can_be_switched_off(db, client, settings):
    settings.OIDC_ISSUER, settings.PASSWORD_SIGN_IN = "https://id.example.com", False
    user = User.objects.create_user("owner", password="a long enough phrase")
    assert b'type="password"' not in client.get("/sign-in").content
    assert (
        client.post("/sign-in", {"username": "owner", "password": "a long enough phrase"}).status_code == 403
    )
    assert client.get(create_sign_in_link(user)).status_code == 302
    assert client.post("/password", {"new_password1": "x" * 20, "new_password2": "x" * 20}).status_code == 403


def test_with_no_provider_its_pages_are_absent(db, client):
    assert client.post("/sign-on").status_code == client.get("/sign-on/callback").status_code == 404
