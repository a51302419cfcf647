"""Finds the conversation for a run with a derived name: the one that it continues, or is the start of."""

from itertools import count
from uuid import uuid4

from traces import derived, history, keys
from traces.actions.writer import Draft, Writer, load_messages
from traces.shapes import ParsedConversation


class Runs:
    """For one transaction. Adds to `drafts` the conversations that it looks at."""

    def __init__(self, writer: Writer, drafts: dict[str, Draft]) -> None:
        self._writer, self._drafts = writer, drafts

    def draft_for(self, conversation: ParsedConversation) -> Draft:
        name = conversation.external_id
        request = derived.request_in(name)
        # Keyed messages may be any piece of a run, so they cannot be compared from its start.
        if not request or any(message.key for message in conversation.messages):
            return self._drafts[name]
        sent = [keys.digest(message.speaker, message.text) for message in conversation.messages]
        draft = self._place_of(sent, name, request)
        if draft.messages or draft.is_purged:
            return draft
        if name == request:
            return self._answered(sent, request) or draft
        waiting = self._open(request)
        if not waiting.messages or not _agrees(waiting, sent):
            return draft
        # It was stored before its first answer, and now leaves that name free.
        waiting.external_id = draft.external_id
        self._drafts.update({draft.external_id: waiting, request: Draft(uuid4(), request, is_new=True)})
        return waiting

    def adopt(self, former: Draft, conversation: ParsedConversation) -> bool:
        """Makes `former` the run's conversation, unless the run has one already."""
        name = former.external_id
        self._drafts[name] = Draft(uuid4(), name, is_new=True)
        place = self.draft_for(conversation)
        if place.messages or place.is_purged:
            self._drafts[name] = former
            return False
        self._drafts[place.external_id] = former
        former.external_id = place.external_id
        return True

    def _place_of(self, sent: list[str], name: str, request: str) -> Draft:
        """While another run has the name, one more message goes into it. A run takes the same path each time."""
        purged = None
        for depth in count():
            draft = self._open(name)
            if draft.is_purged:
                # Nothing is left to compare, so a run that is not found further on may be the purged one.
                purged = purged or draft
            elif not draft.messages or _agrees(draft, sent):
                break
            name = derived.below(request, name, sent[depth : depth + 1])
        return draft if draft.messages else purged or draft

    def _answered(self, sent: list[str], request: str) -> Draft | None:
        """For an early copy of a run that is already stored with its answer."""
        # A range can use the index, and every hex digit sorts before g.
        stored = self._writer.conversations.filter(external_id__range=(f"{request}-", f"{request}-g"))
        names = [name for name in self._drafts if name.startswith(request)]
        drafts = map(self._open, [*names, *stored.values_list("external_id", flat=True)])
        return next((draft for draft in drafts if draft.messages and _agrees(draft, sent)), None)

    def _open(self, name: str) -> Draft:
        if name not in self._drafts:
            self._drafts.update(self._writer.open([name]))
            load_messages([self._drafts[name]])
        return self._drafts[name]


def _agrees(draft: Draft, sent: list[str]) -> bool:
    known = [keys.digest_in(message.key) for message in draft.messages]
    return history.shared_length(known, sent) == min(len(known), len(sent))
