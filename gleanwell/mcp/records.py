"""The tools for what agents record beside items: resources, commands and tags."""

from typing import Any

from core.access import Actor
from gleanwell.mcp import lines, tools
from gleanwell.mcp.replies import Reply, batch_reply, listing
from memory import uris
from memory.actions import tags as tagging
from memory.actions.commands import record_commands
from memory.actions.resources import save_resources
from memory.queries import resources
from memory.queries.commands import search_commands
from memory.queries.tags import tags_for
from memory.shapes import ERROR, Result, each, parse


def answer_resources(call: tools.Resources, actor: Actor, repository: str | None) -> Reply:
    def read(uri: Any) -> str:
        seen = resources.get_resource(actor, uri=uris.checked(parse(tools.Resources, {"query": uri}).query))
        return f"{lines.resource_line(seen)}\n{(seen.snapshot and seen.snapshot.text) or 'No snapshot.'}"

    if not (call.save or call.read):
        listed = resources.as_seen(
            actor, resources.resources_for(actor, call.query)[: tools.MOST_RESULTS + 1]
        )
        return Reply(listing(map(lines.resource_line, listed), "No resources.", tools.MOST_RESULTS))
    reply = (
        batch_reply(save_resources(actor, call.save, repository)) if call.save else Reply([], is_error=True)
    )
    for uri, found in zip(call.read, each(call.read, read), strict=True):
        reply.lines.append(
            f"- {ERROR}: {ascii(uri)[:200]}: {found.detail}" if isinstance(found, Result) else found
        )
        reply.is_error &= isinstance(found, Result)
    return reply


def answer_commands(call: tools.Commands, actor: Actor) -> Reply:
    reply = batch_reply(record_commands(actor, call.record)) if call.record else Reply([])
    if call.query or not call.record:
        found = search_commands(actor, call.query, call.outcome or "", limit=10)
        reply.lines += list(map(lines.command_lines, found)) or ["No such command was recorded."]
    return reply


def answer_tags(call: tools.ListTags, actor: Actor) -> Reply:
    def describe(name: str) -> Result:
        tagging.describe_tag(actor, name, call.describe[name])
        return Result("described", name)

    def rename(name: str) -> Result:
        done = tagging.rename_tag(actor, name, call.rename[name])
        return Result(
            "renamed", name, f"Local items changed: {done.changed}. Left for a reviewer: {done.left}."
        )

    results = each(list(call.describe), describe) + each(list(call.rename), rename)
    if call.prune:
        results.append(Result("pruned", None, ", ".join(tagging.prune_tags(actor)) or "nothing"))
    if results:
        return batch_reply(results)
    listed = (
        f"- {tag.name} ({tag.approved + tag.local}) {tag.description}".rstrip()
        for tag in tags_for(actor, call.under, "use")
    )
    return Reply(listing(listed, "No tags."))
