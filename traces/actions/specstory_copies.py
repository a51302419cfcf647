"""A session that comes both as its agent's transcript and as SpecStory's copy. The transcript knows more, and wins."""

from collections import defaultdict

from django.db.models import Max

from traces import keys
from traces.actions.writer import Draft, Revised, delete_unreferenced
from traces.formats.specstory import KEY_PREFIX, SOURCE
from traces.models import Message
from traces.shapes import ParsedConversation


def reconcile_copy(draft: Draft, conversation: ParsedConversation) -> bool:
    """Whether stored messages changed."""
    is_copy = conversation.source == SOURCE
    if all(held.key.startswith(KEY_PREFIX) == is_copy for held in draft.messages):
        return False
    if is_copy:
        _drop_covered(draft, conversation)
        return False
    return _replace_copy(draft, conversation)


def _drop_covered(draft: Draft, copy: ParsedConversation) -> None:
    originals = Message.objects.filter(conversation=draft.id).exclude(key__startswith=KEY_PREFIX)
    end = originals.aggregate(end=Max("written_at"))["end"]
    copy.messages = [
        message for message in copy.messages if end and message.written_at and message.written_at > end
    ]


def _replace_copy(draft: Draft, transcript: ParsedConversation) -> bool:
    """The copy's messages become the transcript's that repeat them, and keep their ids for the sake of quotes."""
    keys.assign(transcript.messages)
    known = {message.key for message in draft.messages}
    new = [message for message in transcript.messages if message.key not in known]
    if not (end := max((message.written_at for message in new if message.written_at), default=None)):
        return False
    unpaired = defaultdict(list)
    for message in reversed(new):
        unpaired[message.text.strip()].append(message)
    copies = Message.objects.filter(conversation=draft.id, key__startswith=KEY_PREFIX, written_at__lte=end)
    revised, spare = {}, []
    for copy in copies.order_by("position"):
        if twins := unpaired[copy.text]:
            twin = twins.pop()
            revised[copy.key] = Revised(copy.id, twin.key, twin)
        else:
            spare.append(copy.id)
    dropped = delete_unreferenced(spare)
    draft.messages = [revised.get(held.key, held) for held in draft.messages if held.key not in dropped]
    return bool(revised or dropped)
