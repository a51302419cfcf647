"""Stores whole conversations, or pieces of them, so that sending one again adds only what is new."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from core.models import Project, User
from traces import derived, history, keys, resends
from traces.actions.corrections import correct
from traces.actions.renamed import FormerNames
from traces.actions.retold import absorb_events, replace_unowned_events
from traces.actions.rollouts import follow_moved_lines, order_by_file
from traces.actions.runs import Runs
from traces.actions.sources import Sender
from traces.actions.specstory_copies import reconcile_copy
from traces.actions.sub_agents import drop_echoes
from traces.actions.writer import Draft, Writer, load_messages, writing
from traces.cleaning import clean, clean_id, clean_key
from traces.shapes import ParsedConversation, ParsedMessage

# One transaction takes about this much, so that other writers soon get their turn.
BATCH_CONVERSATIONS = 200
BATCH_CHARACTERS = 4_000_000
# How far ahead a wrong clock or time zone may put a message.
CLOCK_ERROR = timedelta(days=1)


@dataclass(frozen=True)
class Stored:
    id: UUID
    created: bool
    added: int
    corrected: int = 0
    purged: bool = False


def store_conversations(
    project: Project,
    owner: User | None,
    conversations: Iterable[ParsedConversation],
    *,
    live: bool = False,
    sender: Sender | None = None,
    request_id: str = "",
) -> list[Stored]:
    """One result for each conversation, in order. All of it is committed on return.

    A `live` sender passes messages on as they are written, so a message with no time counts as written now.
    `request_id` is the sender's name for this request, which is the same when the request is retried.
    """
    results = []
    for batch in _batches(map(clean, conversations)):
        with writing(project, owner, sender.webhook if sender else "") as writer:
            if sender:
                writer.channel, writer.sender = sender.channel, sender.label
            for message in (message for conversation in batch for message in conversation.messages):
                message.backfill_only = not (live or _has_real_time(message, writer.now))
                message.mark = "" if message.key else resends.mark_of(message, request_id)
            results += _store(writer, batch, live=live)
    return results


def _store(writer: Writer, batch: list[ParsedConversation], *, live: bool) -> list[Stored]:
    names = {conversation.external_id for conversation in batch}
    names |= {conversation.former_id for conversation in batch} - {""}
    drafts = writer.open(names.union(filter(None, map(derived.request_in, names))))
    load_messages(drafts.values())
    runs, former_names = Runs(writer, drafts), FormerNames(writer, drafts, batch)
    changed = {draft.id: draft for draft in drop_echoes(writer, batch, drafts)}
    corrected: dict[UUID, Draft] = {}
    corrections: Counter[UUID] = Counter()
    # The longest first, as a log of requests holds one run at many lengths.
    for conversation in sorted(batch, key=lambda conversation: -len(conversation.messages)):
        if not (former := former_names.find(conversation)):
            continue
        if any(held.reader_version > conversation.messages[0].reader_version for held in former.held):
            conversation.external_id = former.external_id
            keys.assign(conversation.messages)
        elif runs.adopt(former, conversation):
            corrections[former.id] += correct(writer, former, conversation, live=live) or 0
            corrected[former.id] = former
    results = []
    for conversation in batch:
        draft = runs.draft_for(conversation)
        if not draft.messages and conversation.former_id and drafts[conversation.former_id].is_purged:
            draft = drafts[conversation.former_id]
        if draft.is_purged:
            results.append(Stored(draft.id, False, 0, purged=True))
            continue
        follow_moved_lines(draft, conversation)
        absorbed = reconcile_copy(draft, conversation)
        if not conversation.messages:
            results.append(Stored(draft.id, False, 0))
            continue
        absorbed |= absorb_events(draft, conversation)
        if (count := correct(writer, draft, conversation, live=live)) is not None:
            corrections[draft.id] += count
            corrected[draft.id] = draft
        created, added = draft.is_new and draft.id not in changed, _add(draft, conversation, live=live)
        if created or added or absorbed:
            changed[draft.id] = draft
        results.append(Stored(draft.id, created, added, corrections.pop(draft.id, 0)))
    writer.save((draft for draft in corrected.values() if draft.id not in changed), is_news=False)
    writer.save(changed.values())
    replace_unowned_events(writer, batch)
    return results


def missing_keys(
    project: Project, owner: User | None, external_id: str, sent_keys: list[str], reader_version: int
) -> list[str]:
    """The keys that are not stored, or only as an earlier reader had them."""
    [draft] = Writer(project, owner).open([clean_id(external_id)]).values()
    load_messages([draft])
    current = {held.key for held in draft.held if held.reader_version >= reader_version}
    return [] if draft.is_purged else [key for key in sent_keys if clean_key(key) not in current]


def _batches(conversations: Iterable[ParsedConversation]) -> Iterator[list[ParsedConversation]]:
    batch, size = [], 0
    for conversation in conversations:
        batch.append(conversation)
        size += sum(len(message.text) + 200 for message in conversation.messages)
        if len(batch) >= BATCH_CONVERSATIONS or size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _has_real_time(message: ParsedMessage, now: datetime) -> bool:
    return message.written_at is not None and message.written_at <= now + CLOCK_ERROR


def _add(draft: Draft, conversation: ParsedConversation, *, live: bool) -> int:
    draft.title, draft.source = draft.title or conversation.title, draft.source or conversation.source
    known, sent = [message.key for message in draft.messages], conversation.messages
    if any(message.key for message in sent):
        keys.assign(sent)
        first_with_key = {message.key: message for message in reversed(sent)}
        sent = [message for message in sent if first_with_key[message.key] is message]
        place_of = {key: place for place, key in enumerate(known)}
        places = [place_of.get(message.key) for message in sent]
    else:
        places = _match_by_overlap(draft, sent, live=live)
    draft.messages = history.weave(draft.messages, sent, places)
    order_by_file(draft, conversation)
    return places.count(None)


def _match_by_overlap(draft: Draft, sent: list[ParsedMessage], *, live: bool) -> list[int | None]:
    """Also keys the new messages. Counting occurrences would lose a second "yes" in a shortened history."""
    known = [keys.digest_in(message.key) for message in draft.messages]
    digests = [keys.digest(message.speaker, message.text) for message in sent]
    if derived.request_in(draft.external_id):
        # A run with no id can only be sent from its start.
        places = history.align(known, digests, history.count_prompts(sent))
    else:
        places = resends.match(draft.messages, sent, digests, live=live)
    new = [at for at, place in enumerate(places) if place is None]
    for at, key in zip(new, keys.numbered((digests[at] for at in new), known), strict=True):
        sent[at].key = key
    return places
