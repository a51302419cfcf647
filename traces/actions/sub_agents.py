"""A Claude Code session echoes its sub-agents' turns. A sub-agent's own file wins, whichever comes first."""

from traces.actions.writer import Draft, Writer, delete_unreferenced, load_messages
from traces.formats.claude_code import SOURCE, session_of, sub_agent_of
from traces.shapes import ParsedConversation


def drop_echoes(writer: Writer, batch: list[ParsedConversation], drafts: dict[str, Draft]) -> list[Draft]:
    """From the batch, and from stored sessions. Gives the sessions that it changed, and adds them to `drafts`."""
    sent = [one for one in batch if one.source == SOURCE]
    arriving = {one.external_id for one in sent if session_of(one.external_id)}
    echoed = {sub_agent_of(one.external_id, message.key) for one in sent for message in one.messages} - {""}
    if echoed:
        stored = {name for name, draft in writer.open(echoed).items() if draft.is_purged or not draft.is_new}
        told = stored | arriving
        for one in sent:
            one.messages = [
                kept for kept in one.messages if sub_agent_of(one.external_id, kept.key) not in told
            ]
    first_seen = {name for name in arriving if drafts[name].is_new}
    sessions = set(map(session_of, first_seen))
    if unopened := sessions - drafts.keys():
        drafts.update(writer.open(unopened))
        load_messages(drafts[name] for name in unopened)
    return [drafts[name] for name in sessions if _delete_echoes(drafts[name], first_seen)]


def _delete_echoes(session: Draft, sub_agents: set[str]) -> bool:
    echoes = [one.id for one in session.held if sub_agent_of(session.external_id, one.key) in sub_agents]
    dropped = delete_unreferenced(echoes)
    session.messages = [one for one in session.messages if one.key not in dropped]
    return bool(dropped)
