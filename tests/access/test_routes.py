"""Every route, as every kind of person, against the table in tests/routes.txt."""

from dataclasses import replace

import pytest
from django.test import Client, override_settings
from django.urls import reverse

from tests.access.judging import AUDIENCES, changed, every_row, has_logged_reading, leaks, undone
from tests.crawling import text_in
from tests.fake_model import FakeModel
from tests.routes import calls, send
from tests.scripted import Extractor
from tests.stage import PEOPLE, PRIVATE, set_stage

METHODS = "GET", "POST", "PUT", "PATCH", "DELETE"
FORM_ERRORS = b"errorlist", b'role="alert"'

pytestmark = [pytest.mark.django_db, pytest.mark.slow]


@pytest.fixture(scope="module")
def stage(django_db_setup, django_db_blocker):
    """Set once, as every request is undone."""
    with FakeModel(Extractor()) as fake, django_db_blocker.unblock(), undone():
        model = {"LLM_BASE_URL": fake.url, "LLM_MODEL": "scripted", "IDLE_SECONDS": 0}
        with override_settings(**model, METRICS_TOKEN="a token that no member has"):
            yield set_stage(fake)


def is_done(call, response):
    """Batches, tools and forms refuse with a 200, and pages by sending one to sign in."""
    if response.status_code >= 400 or response.get("Location", "").startswith(f"{reverse('sign-in')}?"):
        return False
    if call.takes_a_token and call.method == "POST" and response.content:
        reply = response.json()
        return not reply.get("is_error") and all(
            one.get("status") != "error" for one in reply.get("results", ())
        )
    notices = getattr(response.wsgi_request, "_messages", None)
    is_told_off = notices and any("refused" in (one.extra_tags or "") for one in notices)
    return not is_told_off and not any(mark in response.content for mark in FORM_ERRORS)


def test_each_person_may_do_and_see_what_the_table_says_and_no_more(stage):
    before, faults, seen = every_row(), [], set()
    for call in calls(stage):
        for name in PEOPLE:
            with undone() as written:
                response = send(stage, call, name)
                text, done = text_in(response), is_done(call, response)
                found = [f"shows {word}" for word in leaks(text, name, call)]
                seen.update(word for word in AUDIENCES if word in text)
                if response.status_code >= 500 or (
                    done != (name in call.allowed) and not call.is_at_home(name)
                ):
                    found.append(f"{'allowed' if done else 'refused'} with {response.status_code}")
                if not done:
                    found += [f"refused, but changed {table}" for table in changed(before, written)]
                if PRIVATE in text and name != "owner" and not has_logged_reading(stage.people[name]):
                    found.append("shows a private conversation without logging it")
            faults += [f"{call.line}: {name}: {fault}" for fault in found]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    assert seen == {word for word, audience in AUDIENCES.items() if audience}


def test_another_persons_unnominated_item_is_refused_wherever_an_item_can_be_named(stage):
    before, faults = every_row(), []
    names = {**stage.names, **dict.fromkeys(("item", "other", "skill", "shared"), stage.names["local"])}
    for call, usual in zip(calls(replace(stage, names=names)), calls(stage), strict=True):
        for name in ("contributor", "reviewer") if call != usual else ():
            with undone() as written:
                response = send(stage, call, name)
                found = leaks(text_in(response), name, call) + changed(before, written)
                # A report of what was served passes over an id that it does not know, with an empty reply.
                if found or response.status_code >= 500 or (is_done(call, response) and response.content):
                    faults.append(f"{call.line}: {name}: {response.status_code} {found}")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def test_a_method_that_the_table_does_not_list_changes_nothing(stage):
    before, faults, listed = every_row(), [], calls(stage)
    known = {(call.route, call.method) for call in listed}
    for route, call in {call.route: call for call in listed}.items():
        for method in (one for one in METHODS if (route, one) not in known):
            with undone() as written:
                response = send(stage, replace(call, method=method), "administrator")
                if (found := changed(before, written)) or response.status_code >= 500:
                    faults.append(f"{method} {route}: {response.status_code} {found}")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def test_a_session_opens_no_api_route_and_posts_no_form_without_its_csrf_token(stage):
    strict = replace(stage, client=Client(enforce_csrf_checks=True))
    answers = set()
    for call in calls(stage):
        with undone():
            if call.takes_a_token and call.allowed:
                response = send(strict, call, "signed-out", Cookie=stage.sessions["administrator"])
                answers.add(("API", response.status_code))
            elif call.method == "POST" and not call.path.startswith("/webhooks/") and not call.takes_a_token:
                answers.add(("form", send(strict, call, "administrator").status_code))
    assert answers == {("API", 401), ("form", 403)}
