"""What each tool does. Everything is done as the caller's agent, which can approve nothing."""

from dataclasses import replace
from functools import singledispatch
from itertools import zip_longest
from typing import Any

from core import erasures
from core.access import Actor, get_or_refuse, nominates_automatically
from core.errors import Invalid, NotFound, Problem
from core.text import tokens_in
from gleanwell.mcp import lines, records, tools
from gleanwell.mcp.replies import CLOSING, MOST_LISTED, Reply, batch_reply, listing
from knowledge.actions.endorsing import Opinion, endorse
from knowledge.gaps.actions import report_gap
from knowledge.layout import lay_out
from knowledge.models import Delivery, Endorsement, Item, Tier
from knowledge.queries import items_for_agent
from knowledge.search import NO_FILTERS
from knowledge.trust import trust_of
from memory import uris
from memory.actions.proposals import NEW, propose
from memory.actions.revising import revise
from memory.queries import items
from memory.shapes import ERROR, Result, Where, each, parse
from packs import queries as packs
from packs.actions.packs import create_pack, render_pack
from review import briefing
from workbench.upkeep.queries import Look
from workbench.upkeep.sections import summarise

MOST_BRIEFED = 40


def answer(actor: Actor, name: str, arguments: dict[str, Any], repository: str | None = None) -> Reply:
    if name not in tools.TOOLS:
        raise NotFound(f"There is no such tool. The tools are {', '.join(tools.TOOLS)}.")
    actor = replace(actor, agent=actor.agent or "mcp")
    try:
        # Some models fill in every optional argument with null.
        call = parse(tools.TOOLS[name], {key: value for key, value in arguments.items() if value is not None})
        with erasures.following(actor.project):
            return (
                records.answer_resources(call, actor, repository)
                if isinstance(call, tools.Resources)
                else _answer(call, actor)
            )
    except Problem as problem:
        return Reply([problem.detail], is_error=True)


@singledispatch
def _answer(call: Any, actor: Actor) -> Reply:
    raise NotImplementedError


_answer.register(records.answer_commands)
_answer.register(records.answer_tags)


@_answer.register
def _search(call: tools.SearchKnowledge, actor: Actor) -> Reply:
    if call.ids:
        return _read_items(actor, call.ids)
    if not (call.query.strip() or call.tags or call.type or call.order != "relevance"):
        raise Invalid("Give a query, or else ids, tags, a type or an order.")
    options = call.model_dump(include={"tags", "order", "limit", "approved_only"})
    matches = items.find_items(actor, call.query, type=call.type or "", **options)
    if not matches:
        missed = "" if call.tags or call.type else call.query
        return Reply(["Nothing found. Try other words, and propose what you learn."], missed=missed)
    shown = [lines.item_lines(match.item, match.trust) for match in matches]
    whole = [match.item for match in matches if lines.is_listed_whole(match.item)]
    return Reply(shown, served=whole)


def _read_items(actor: Actor, ids: list[str]) -> Reply:
    found = each(ids, lambda one: _item(actor, one))
    read = [one for one in found if isinstance(one, Item)]
    trust, shown = trust_of(read), []
    for one in found:
        if isinstance(one, Result):
            shown.append(f"- {ERROR}: {one.detail}")
        else:
            shown += [
                lines.item_lines(one, trust[one.id], whole=True),
                *lines.context_lines(items.context_of(actor, one)),
            ]
    return Reply(shown, is_error=not read, served=read)


@_answer.register
def _briefing(call: tools.GetBriefing, actor: Actor) -> Reply:
    files = list(map(uris.plain, call.files))
    entries = briefing.assemble(actor, call.task, files, call.tags, MOST_BRIEFED, with_own=True).items
    if not entries:
        missed = " ".join([call.task, *call.tags])
        return Reply(["Nothing is known about this yet. Propose what you learn."], missed=missed)
    statements = []
    for entry in entries:
        doubts = [*entry.doubts, *(["unreviewed"] if entry.item.tier == Tier.LOCAL else [])]
        warning = f" (verify first: {', '.join(doubts)})" if doubts else ""
        statements.append(replace(entry.item.statement, title=entry.item.claim.title + warning))
    layout = lay_out(statements, call.budget - tokens_in(f"\n{CLOSING}") - 1)
    whole = [entry.item for entry in entries[: layout.whole]]
    return Reply([layout.markdown], served=whole, channel=Delivery.Channel.BRIEFING)


@_answer.register
def _propose(call: tools.Propose, actor: Actor) -> Reply:
    results = propose(actor, call.items, parse(Where, {"branch": call.branch, "commit": call.commit}))
    reply = batch_reply(results)
    if any(result.status == NEW for result in results):
        is_automatic = nominates_automatically(actor.project, actor.user.id)
        fate = "then go to review" if is_automatic else "and stay local until your user nominates them"
        reply.lines.append(f"New items are merged with any that say the same, {fate}.")
    return reply


@_answer.register
def _revise(call: tools.Revise, actor: Actor) -> Reply:
    return batch_reply(revise(actor, call.items))


@_answer.register
def _confirm(call: tools.Confirm, actor: Actor) -> Reply:
    return _endorse(actor, call, Opinion(Endorsement.Verdict.CORROBORATE, call.basis), "confirmed")


@_answer.register
def _flag(call: tools.Flag, actor: Actor) -> Reply:
    original = call.duplicate_of and _item(actor, call.duplicate_of).id
    opinion = Opinion(Endorsement.Verdict.CONTRADICT, call.basis, reason=call.reason, duplicate_of=original)
    return _endorse(actor, call, opinion, "flagged")


def _endorse(actor: Actor, call: tools.Confirm | tools.Flag, opinion: Opinion, done: str) -> Reply:
    if call.versions and len(call.versions) != len(call.ids):
        raise Invalid("Give one version for each id, or none.")

    def endorse_item(seen: tuple[Any, str | None]) -> Result:
        item_id, version = seen
        return Result(done, endorse(actor, _item(actor, item_id).id, opinion, version)[0].item_id)

    return batch_reply(each(list(zip_longest(call.ids, call.versions)), endorse_item))


@_answer.register
def _report_gap(call: tools.ReportGap, actor: Actor) -> Reply:
    report_gap(actor, call.query)
    return Reply(["Reviewers now see it among the gaps."])


@_answer.register
def _make_pack(call: tools.MakePack, actor: Actor) -> Reply:
    if bool(call.ids) == bool(call.query.strip()):
        raise Invalid("Give either ids or a query.")
    ids = call.ids or [item.id for item in packs.items_by_query(actor, call.query, NO_FILTERS, 20)]
    pack, _ = create_pack(
        actor, name=call.name, description=call.description, item_ids=ids, token_budget=call.budget
    )
    listed = [f"- {entry.claim.title} ({entry.level})" for entry in pack.entries.all()]
    return Reply([f"Pack {pack.id}, CID {pack.cid}", *listed])


@_answer.register
def _read_pack(call: tools.ReadPack, actor: Actor) -> Reply:
    catalog = packs.packs_for(actor).order_by("-created_at")
    if not call.pack:
        current = catalog.filter(successors=None).prefetch_related(None)[: MOST_LISTED + 1]
        return Reply(
            listing((f"- {one.name} (id {one.id}) {one.description}" for one in current), "No packs.")
        )
    named = catalog.filter(name__iexact=call.pack).prefetch_related(None).first()
    return Reply([render_pack(actor, named.id if named else call.pack)[0].markdown])


@_answer.register
def _stale(call: tools.ListStale, actor: Actor) -> Reply:
    shown = []
    for due in summarise(Look(actor), call.limit, call.kind):
        if due.count:
            shown.append(f"{due.section.heading} ({due.section.kind}). {due.section.meaning}")
            shown += [*map(lines.due_line, due.rows), *(["There are more."] if due.has_more else [])]
    return Reply(shown or ["Nothing is stale, or otherwise due."])


def _item(actor: Actor, item_id: Any) -> Item:
    try:
        return get_or_refuse(items_for_agent(actor), id=str(item_id))
    except NotFound:
        raise NotFound(
            f"There is no item {ascii(str(item_id))[:50]}. Take whole ids from a search."
        ) from None
