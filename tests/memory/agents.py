"""A person's agent, calling tools in the test's own process."""

import re

ID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")


def tool(person, tool_name, /, *, fails=False, **arguments):
    reply = person.post(f"tools/{tool_name}", {"arguments": arguments})
    assert reply["is_error"] is fails, reply["text"]
    return reply["text"]


def proposed(person, content, **fields):
    return ID.search(tool(person, "propose", items=[{"content": content, **fields}]))[0]


def recorded(person, command, outcome="success", **fields):
    return ID.search(tool(person, "commands", record=[{"command": command, "outcome": outcome, **fields}]))[0]
