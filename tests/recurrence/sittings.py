"""Claude Code sessions, written line by line as things happen."""

import io
from datetime import timedelta

from django.utils import timezone

from recurrence.actions.reading import schedule_reading
from tests.formats.transcripts import claude, claude_call, claude_result, lines
from tests.memory.agents import tool
from tests.people import numbers, settle
from traces.actions.files import import_file
from traces.actions.sources import Sender

RULE = "Always use pnpm in this repository."


class Sitting:
    def __init__(self, person, days_ago=0):
        self.person, self.shift, self.name = person, timedelta(days=days_ago), f"s{next(numbers)}"
        self.records = []

    def add(self, *records):
        for record in records:
            self.records.append(record | {"timestamp": (timezone.now() - self.shift).isoformat()})
        return self

    def says(self, text):
        return self.add(claude("user", text))

    def works(self, text="I ran npm install."):
        return self.add(claude("assistant", text))

    def asks(self):
        return self.says("Add a date picker.")

    def corrects(self, rule=RULE):
        return (self if self.records else self.asks()).works().says(f"No. {rule}").works("Redone.")

    def runs(self, name, result, **arguments):
        call_id = f"t{next(numbers)}"
        return self.add(claude_call(name, call_id, **arguments), claude_result(result, call_id))

    def calls(self, name, **arguments):
        return self.runs(f"mcp__gleanwell__{name}", tool(self.person, name, **arguments))

    def send(self, name=None, person=None):
        actor = (person or self.person).actor
        file = io.BytesIO(lines(*(record | {"sessionId": name or self.name} for record in self.records)))
        [self.id] = import_file(Sender(actor.project, actor.user, "import", "test"), file).added
        return self


def catch_up(admin):
    for goal in admin.list("goals"):
        admin.post(f"goals/{goal['id']}/backfills")
    schedule_reading()
    settle()


def reasons(person, item):
    return [
        one["repeat"]["reason"] for one in person.get(f"items/{item}/timeline")["events"] if one["repeat"]
    ]


def waiting(person, outcome="served"):
    return [case["item_id"] for case in person.list("repeated-items", outcome=outcome)]
