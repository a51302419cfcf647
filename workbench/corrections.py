"""After an import has corrected a conversation's messages, brings what was made from them in line."""

from collections.abc import Sequence
from typing import Any

from core.actions.projects import lock_project
from core.batches import Batch
from knowledge.actions.reattributing import follow_corrections
from memory.actions.deriving import derive_again
from recurrence.models import Repeat
from traces.actions.writer import writing
from traces.models import Conversation

CONVERSATIONS_A_SWEEP = 20


def follow_corrected_conversations() -> None:
    due = Conversation.objects.filter(corrected=True)
    follow_conversations(follow_conversations.ids_in(due)[:CONVERSATIONS_A_SWEEP])


@Batch
def follow_conversations(ids: Sequence[Any]) -> None:
    for conversation in Conversation.objects.filter(id__in=ids, corrected=True).select_related("project"):
        # Under both locks, nothing is uploaded or extracted meanwhile.
        with writing(conversation.project, None):
            lock_project(conversation.project)
            Repeat.objects.filter(evidence__in=follow_corrections(conversation.id)).delete()
            derive_again(conversation)
            Conversation.objects.filter(id=conversation.id).update(corrected=False)
