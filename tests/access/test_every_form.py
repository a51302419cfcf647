"""Presses every button of every form, so that a new form cannot go unchecked. tests/forms.txt lists the exceptions."""

from contextlib import contextmanager

import pytest
from django.db import connection

from core.errors import Conflict
from tests.access.judging import BOOKKEEPING, WRITE, rows_of, undone
from tests.forms import TEXT_FIELDS, Table, buttons_on, is_page, pages, short
from tests.routes import calls
from tests.stage import set_stage
from tests.tabs import Tab, values_of

KEPT_FOR_FORMS = BOOKKEEPING | {"core_submission", "core_handout"}
# The fields in which a form names what it showed.
VERSIONS = ("version", "claim_id", "shown")
REFUSAL = "The walk refused this."


def test_every_form_redirects_acts_once_keeps_what_was_typed_and_names_a_version(db, model):
    stage = set_stage(model)
    walk = Walk(stage, Table(stage))
    walk.press_all(pages(stage, walk.table))
    posted_to = {call.route for call in calls(stage) if call.method == "POST" and is_page(call)}
    for route in posted_to - {button.route for button in walk.pressed.values()}:
        if not walk.table.says("unshown", short(route)):
            walk.faults.append(f"{short(route)}: no staged page has its form")
    walk.faults += [f"forms.txt has no use for: {' '.join(line[:2])}" for line in walk.table.unused]
    if walk.faults:
        pytest.fail("\n".join(sorted(walk.faults)), pytrace=False)


class Walk:
    def __init__(self, stage, table):
        self.stage, self.table, self.pressed, self.faults = stage, table, {}, []

    def press_all(self, tabs):
        found = {}
        for tab in tabs:
            for button in buttons_on(tab):
                if button.name not in self.pressed:
                    found[button.name] = self.pressed[button.name] = button
        for name, button in found.items():
            self.faults += [f"{name}  {fault}" for fault in self.faults_of(button)]

    def faults_of(self, button):
        typed = button.typing(self.table)
        with self.pressing(button) as written:
            result = button.tab.submit(button.tag, **typed)
            if result.status != 200 or errors_on(result):
                yield f"is refused with {result.status}: {errors_on(result)}"
                return
            if not result.response.redirect_chain and not written - KEPT_FOR_FORMS:
                # A step that only shows something, such as what a period would delete.
                self.press_all([result])
                return
            if not result.response.redirect_chain:
                yield "does not redirect"
            with unchanged(written) as changed:
                Tab(result.client, result.address)
                again = button.tab.submit(button.tag, **typed)
            if changed or again.status != 200:
                yield f"sent again, gives {again.status} and changes {changed}"
            # Some buttons, such as Resume, are only there after another was pressed.
            self.press_all([again])
        if button.is_htmx:
            yield from self.faults_with_htmx(button, typed)
        yield from self.faults_when_refused(button, typed)
        yield from self.faults_of_version(button, typed, written)

    def faults_with_htmx(self, button, typed):
        fields = button.tab.fields_of(button.form, button.tag) | typed
        with self.pressing(button) as written:
            button.tab.client.post(button.address, fields, headers={"HX-Request": "true"})
            with unchanged(written) as changed:
                button.tab.client.post(button.address, fields, headers={"HX-Request": "true"})
        if changed:
            yield f"sent again by htmx, changes {changed}"

    def faults_when_refused(self, button, typed):
        refusals = []

        def refuse_first_write(execute, sql, *more):
            if set(WRITE.findall(sql)) - KEPT_FOR_FORMS and not refusals:
                refusals.append(sql)
                raise Conflict(REFUSAL)
            # Outside a test's transaction, the queries that follow a refusal would run.
            connection.needs_rollback = False
            return execute(sql, *more)

        with self.pressing(button), connection.execute_wrapper(refuse_first_write):
            result = button.tab.submit(button.tag, **typed)
        if refusals and (REFUSAL not in result.text or result.html.title.text != button.tab.html.title.text):
            yield "does not show a refusal on its own page"
        kept = {value for field in result.html.select(TEXT_FIELDS) for value in values_of(field)}
        sent = {typed.get(field.get("name")) for field in button.form.select(TEXT_FIELDS)} - {None}
        if refusals and (lost := set(map(str, sent)) - kept):
            yield f"when refused, loses {lost}"

    def faults_of_version(self, button, typed, tables):
        if self.table.says("unversioned", button.name):
            return
        fields = button.tab.fields_of(button.form, button.tag) | typed
        if not (named := [name for name in fields if name.startswith(VERSIONS)]):
            yield "names no version"
            return
        older = {name: [f"{value[:-4]}0000" for value in fields[name]] for name in named if name not in typed}
        with self.pressing(button), unchanged(tables) as changed:
            result = button.tab.submit(button.tag, **typed | older)
        if changed or not errors_on(result):
            yield "is not refused with an old version"

    @contextmanager
    def pressing(self, button):
        """Gives the tables that are written to. Afterwards the database and the browser are as they were."""
        cookies = button.tab.client.cookies
        before = {name: cookie.value for name, cookie in cookies.items()}
        with undone() as written:
            yield written
        button.tab.client.cookies.clear()
        button.tab.client.cookies.load(before)


@contextmanager
def unchanged(tables):
    """Gives a list, which afterwards names each table that was changed."""
    before = {table: rows_of(table) for table in tables - KEPT_FOR_FORMS}
    changed = []
    yield changed
    changed += [table for table in tables - KEPT_FOR_FORMS if rows_of(table) != before.get(table)]


def errors_on(tab):
    return [error.text for error in tab.html.select(".errorlist, .error[role=alert], #toasts .error")]
