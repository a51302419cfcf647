"""What a reply shows, and what a request did to the database."""

import re
from contextlib import contextmanager

from django.db import connection, transaction

from tests import stage
from tests.routes import people_in
from traces.signatures import secret_of

# Who may see each marked word.
AUDIENCES = {
    stage.PRIVATE: people_in("owner,admins"),
    stage.UNNOMINATED: people_in("owner,admins"),
    stage.UNOWNED: people_in("reviewers"),
    stage.NOMINATED: people_in("owner,reviewers"),
    stage.APPROVED: people_in("readers"),
    stage.SEALED: [],
    secret_of(stage.WEBHOOK_KEY): [],
}
# A refusal or an admin's reading may be written down, and a notice is kept in the session.
BOOKKEEPING = {"core_auditevent", "traces_refusal", "traces_source", "django_session", "core_attempts"}
WRITE = re.compile(r'(?:INSERT(?: OR \w+)? INTO|UPDATE|DELETE FROM) "(\w+)"')


def leaks(text, name, call):
    """A word that the request itself holds may come back."""
    asked = f"{call.path} {call.body}"
    return [
        word
        for word, audience in AUDIENCES.items()
        if name not in audience and word.lower() in text.lower() and word not in asked
    ]


def rows_of(table):
    with connection.cursor() as cursor:
        cursor.execute(f'SELECT * FROM "{table}"')
        return sorted(repr([bytes(v) if isinstance(v, memoryview) else v for v in row]) for row in cursor)


def every_row():
    return {table: rows_of(table) for table in connection.introspection.table_names()}


def changed(before, tables):
    return [table for table in sorted(set(tables) - BOOKKEEPING) if rows_of(table) != before[table]]


def has_logged_reading(person):
    return person.actor.project.audit_events.filter(
        user=person.actor.user, action__startswith="read "
    ).exists()


@contextmanager
def undone():
    """Gives the tables that are written to meanwhile, and then takes it all back."""
    written = set()

    def note(execute, sql, *more):
        written.update(WRITE.findall(sql))
        return execute(sql, *more)

    with transaction.atomic(), connection.execute_wrapper(note):
        yield written
        transaction.set_rollback(True)
