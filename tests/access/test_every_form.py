"""Presses every button of every form, and holds it to its line in tests/forms.txt."""

import gc
from contextlib import contextmanager
from copy import deepcopy
from fnmatch import fnmatchcase

import pytest
from django.db import connection

from core.errors import Conflict
from review.models import Subscription
from tests.access.judging import BOOKKEEPING, WRITE, rows_of, undone
from tests.forms import Upload, buttons_on, every_form, forms_marked, pages, read_table, source_of
from tests.people import settle
from tests.stage import set_stage
from tests.tabs import values_of

KEPT_FOR_FORMS = BOOKKEEPING | {"core_submission", "core_handout"}
UNVERSIONED = ("adds", "ends", "sets", "runs", "lists")
NEWS = "#toasts p, [data-secret], main [role=status]"


@pytest.fixture(autouse=True)
def collect_garbage_rarely():
    """As the server does. Parsing a thousand pages would otherwise spend seconds on it."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    yield
    gc.set_threshold(*usual)


@pytest.mark.slow
def test_every_form_redirects_acts_once_keeps_what_was_typed_and_names_a_version(db, model):
    stage = set_stage(model)
    unlisted = stage_rare_forms(stage, model)
    walk = Walk(read_table(stage))
    with forms_marked():
        for tab in pages(stage, unlisted):
            walk.press_all(tab)
    if faults := walk.faults + list(walk.faults_of_coverage()):
        pytest.fail("\n".join(sorted(": ".join(fault) for fault in faults)), pytrace=False)


def stage_rare_forms(stage, model):
    """Gives the pages that show them, with who opens each."""
    people, names, chat = stage.people, stage.names, model.respond

    def respond(request):
        """The one fake also stands for an embedding model and for the digest's receiver."""
        if "input" in request:
            return {
                "data": [{"index": n, "embedding": [1, len(text)]} for n, text in enumerate(request["input"])]
            }
        request.setdefault("model", "")
        return chat(request) if "messages" in request else "Received."

    model.respond = respond
    owner, reviewer = people["owner"], people["reviewer"]
    owner.open("commons").press("Send to reviewers", basis="Not any more.")
    for item in (names["item"], names["other"]):
        owner.post(f"items/{names['pending']}/relations", {"kind": "contradicts", "item_id": item})
    owner.say("Bump the version.", "Bumped.", "Always sign a release.")
    settle()
    rule = next(item["id"] for item in owner.list("items") if "sign a release" in item["content"])
    reviewer.decide(owner.nominate(rule))
    undrafted = owner.post("packs", {"name": "signing", "item_ids": [rule]})["id"]
    plain = owner.nominate(owner.write("Run all the checks."))
    reviewer.open("memory/tags?tag=unused").press("Describe", description="On no item.")
    Subscription.objects.update(topics=["ci", "tooling"])
    inside = {
        f"review/{plain}": "reviewer",
        f"review/chosen?pick={plain}": "reviewer",
        f"packs/briefs/{names['brief']}": "owner",
        "memory/commands": "owner",
        f"knowledge/{names['repeated']}": "owner",
        f"packs/{undrafted}/draft": "owner",
        f"memory/resources/{names['resource']}": "owner",
        "memory/tags?tag=tooling": "reviewer",
        "review/mine": "owner",
        "maintenance": "owner",
    }
    return [
        *((f"/p/acme/{path}", name) for path, name in inside.items()),
        (f"/sign-in/{names['invitation']}", "signed-out"),
        ("/sign-in", "signed-out"),
        ("/p/elsewhere/overview", "outsider"),
    ]


class Walk:
    def __init__(self, table):
        self.table, self.faults = table, []
        self.pressed, self.walked_forms, self.used_lines = set(), set(), set()

    def press_all(self, tab):
        self.walked_forms |= {
            source_of(form) for form in tab.html.select("form:not([method=post], [hx-post])")
        }
        for button in buttons_on(tab):
            if button.identity not in self.pressed:
                self.pressed.add(button.identity)
                self.walked_forms.add(source_of(button.form))
                faults = list(self.faults_of(button))
                self.faults += [(*button.name, fault) for fault in faults]

    def faults_of_coverage(self):
        unshown = {name for name, line in self.table.items() if line.guard == "unshown"}
        unwalked = every_form() - self.walked_forms
        for name in unwalked - unshown:
            yield *name, "no staged page shows it"
        for name in self.table.keys() - self.used_lines - (unshown & unwalked):
            yield *name, "forms.txt has no use for this line"

    def faults_of(self, button):
        template, label = button.name
        name = next(
            (name for name in [(template, f"{label} @{button.page}"), button.name] if name in self.table),
            None,
        )
        if not name:
            yield "has no line in forms.txt"
            return
        self.used_lines.add(name)
        line = self.table[name]
        typed = button.typing(line)
        with pressing(button) as written:
            cookies = deepcopy(button.tab.client.cookies)
            result = button.tab.submit(button.tag, **typed)
            if result.status != 200 or errors_on(result):
                yield f"is refused with {result.status}: {errors_on(result)}"
                return
            if line.guard != "sets" and bool(written - KEPT_FOR_FORMS) == (line.guard == "shows"):
                yield f"is listed with `{line.guard}`, and writes to {written - KEPT_FOR_FORMS or 'no table'}"
            if line.guard != "shows":
                yield from faults_of_success(button, typed, result, written, cookies)
            # Some buttons, such as Resume, are only there after another was pressed.
            self.press_all(result)
        if line.guard == "shows":
            return
        if button.is_htmx:
            yield from faults_with_htmx(button, typed)
        yield from faults_when_refused(button, typed)
        if line.guard not in UNVERSIONED:
            yield from faults_when_stale(button, typed, line.guard, written)


def faults_of_success(button, typed, result, written, first_cookies):
    if not result.response.redirect_chain:
        yield "does not redirect"
    if result.address == button.tab.address and not result.html.select(NEWS):
        yield "does not say what happened"
    # The second of two clicks is sent before the first has set any cookie.
    with cookies_of(button.tab.client, first_cookies), unchanged(written) as changed:
        again = send(button, typed)
    if changed or again.status_code != 302:
        yield f"sent again, gives {again.status_code} and changes {changed}"


def faults_with_htmx(button, typed):
    with pressing(button) as written:
        send(button, typed, {"HX-Request": "true"})
        with unchanged(written) as changed:
            send(button, typed, {"HX-Request": "true"})
    if changed:
        yield f"sent again by htmx, changes {changed}"


def faults_when_refused(button, typed):
    refusals = []

    def refuse_first_write(execute, sql, *more):
        if set(WRITE.findall(sql)) - KEPT_FOR_FORMS and not refusals:
            refusals.append(sql)
            raise Conflict("The walk refused this.")
        # Outside a test's transaction, the queries that follow a refusal would run.
        connection.needs_rollback = False
        return execute(sql, *more)

    with pressing(button), connection.execute_wrapper(refuse_first_write):
        result = button.tab.submit(button.tag, **typed)
    if refusals and not (errors_on(result) and result.html.select("main form[method=post]")):
        yield "does not show a refusal beside its form"
    if refusals and (lost := lost_from(result, typed)):
        yield f"when refused, loses {lost}"


def faults_when_stale(button, typed, guard, tables):
    fields = button.tab.fields_of(button.form, button.tag)
    older = {
        name: [f"{value[:-4]}0000" for value in values]
        for name, values in fields.items()
        if fnmatchcase(name.removeprefix("first_"), guard)
    }
    if not older:
        yield f"has no field {guard}"
        return
    with pressing(button), unchanged(tables) as changed:
        result = button.tab.submit(button.tag, **typed | older)
    if changed or result.status >= 500 or not (errors_on(result) or result.html.select("#toasts .warning")):
        yield "is not refused with an old version"
    elif lost := lost_from(result, typed):
        yield f"with an old version, loses {lost}"


@contextmanager
def pressing(button):
    """Gives the tables that are written to. Afterwards the database and the browser are as they were."""
    client = button.tab.client
    with cookies_of(client, deepcopy(client.cookies)), undone() as written:
        yield written


@contextmanager
def cookies_of(client, cookies):
    before, client.cookies = client.cookies, cookies
    yield
    client.cookies = before


def send(button, typed, headers=None):
    """Without opening the page that follows."""
    fields = button.tab.fields_of(button.form, button.tag) | typed
    return button.tab.client.post(button.address, fields, headers=headers)


@contextmanager
def unchanged(tables):
    """Gives a list, which afterwards names each table that was changed."""
    before = {table: rows_of(table) for table in tables - KEPT_FOR_FORMS}
    changed = []
    yield changed
    changed += [table for table in tables - KEPT_FOR_FORMS if rows_of(table) != before.get(table)]


def lost_from(tab, typed):
    """Pages give back neither passwords nor files. Where only part of a batch fails, the notice has the words."""
    controls = tab.html.select("textarea, select, input")
    kept = {(control.get("name"), value.strip()) for control in controls for value in values_of(control)}
    return [
        name
        for name, value in typed.items()
        if not ((name, value) in kept or "password" in name or isinstance(value, Upload))
        and not any(f"“{value}”" in error for error in errors_on(tab))
    ]


def errors_on(tab):
    return [error.text for error in tab.html.select(".errorlist, .error[role=alert], #toasts .error")]
