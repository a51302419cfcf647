"""Everything that holds text from a conversation or an item. Whatever comes to hold some joins HOLDERS."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_

from django.db.models import F, Q
from django.utils import timezone

from core.identities import project_itself
from core.marks import BLACK
from core.speakers import Speaker
from extraction.models import Backfill, PaidReply, Run
from knowledge.actions.evidence import remove_evidence
from knowledge.actions.items import save_item
from knowledge.gaps.actions import normalised
from knowledge.models import (
    Claim,
    Delivery,
    Embedding,
    Endorsement,
    Item,
    Publication,
    Reference,
    Relation,
    Retirement,
    Tier,
)
from memory.models import Origin, Snapshot
from packs.models import Entry, Example, Rendering
from packs.trials.actions.purging import purge_briefs, purge_outputs, purge_words
from review.actions.publishing import announce
from review.actions.withdrawing import archive
from review.models import Adoption, ChangeRequest, Verdict
from traces.models import Conversation, Message, Tombstone
from workbench.purge.plans import Purge, in_parts, telling

# Enough of a text to look it up by.
_OPENING = 200


def passages(purge: Purge) -> None:
    """A purged item's words, where they were said and wherever an agent was given them or repeated them."""
    for conversation_id, texts in purge.passages.items():
        _black_out(Message.objects.filter(conversation=conversation_id), texts)
        # It is made from the first request, and the next upload would fill an empty one.
        Conversation.objects.filter(id=conversation_id).update(title="Partly purged")
    served = {item.id for item in purge.items if item.tier != Tier.LOCAL}
    claims = [claim for claim in purge.claims if claim.item_id in served and telling([claim.content])]
    delivered = Message.objects.filter(conversation__project=purge.project).exclude(speaker=Speaker.HUMAN)
    for part in in_parts(claims):
        holding = reduce(or_, (Q(text__contains=claim.content[:_OPENING]) for claim in part))
        _black_out(
            delivered.filter(holding),
            telling(text for claim in part for text in (claim.content, claim.title)),
        )


def runs(purge: Purge) -> None:
    """Run logs, dry runs and the model's kept replies. Those of a purged conversation go with it."""
    gone = {str(item.id) for item in purge.items}
    sources = {one.conversation_id for one in purge.quotes if str(one.item_id) in gone} - {None}
    texts = {json.dumps(one.quote)[1:-1] for one in purge.quotes}
    for part in in_parts(sources - {one.id for one in purge.conversations}):
        PaidReply.objects.filter(run__conversation__in=part).delete()
        for run in Run.objects.filter(conversation__in=part).exclude(log={}):
            # What became no item cannot be told from a rewording of the purged one.
            kept = [one for one in run.log.get("found", ()) if one.get("item_id") not in (None, *gone)]
            found = [one for one in kept if not any(text in json.dumps(one) for text in texts)]
            Run.objects.filter(id=run.id).update(log=run.log | {"found": found, "dropped": []})
    # An agent's echo of an item is logged, though it is no evidence.
    for run in Run.objects.filter(goal__project=purge.project, log__icontains='"echo"') if gone else ():
        found = [one for one in run.log.get("found", ()) if one.get("item_id") not in gone]
        if found != run.log.get("found"):
            Run.objects.filter(id=run.id).update(log=run.log | {"found": found})


def quotes(purge: Purge) -> None:
    remove_evidence(purge.quotes)


def items(purge: Purge) -> None:
    """Each stays as a tombstone. Saving it takes it out of every search index and the next pull."""
    for item in purge.items:
        item.refresh_from_db()
        archive(item, project_itself(item.project_id), "Purged.")
        item.purged_at, item.review_reason, item.reviewed_at, item.nominate_at = (
            timezone.now(),
            "",
            None,
            None,
        )
        save_item(item)
    for part in in_parts(purge.items):
        Endorsement.objects.filter(item__in=part).delete()
        Reference.objects.filter(item__in=part).delete()
        Relation.objects.filter(Q(source__in=part) | Q(target__in=part)).delete()
        Adoption.objects.filter(item__in=part).update(claim={}, purge_due=False)


def claims(purge: Purge) -> None:
    """Their ids stay, so that what names them still verifies. Reasons go too, as they often repeat the words."""
    for part in in_parts(purge.claims):
        ids = [claim.id for claim in part]
        Claim.objects.filter(id__in=ids).update(title="", content="", tags=[], fingerprint="", body={})
        Embedding.objects.filter(claim__in=ids).delete()
        Verdict.objects.filter(claim__in=ids).update(body={})
        ChangeRequest.objects.filter(item__in={claim.item_id for claim in part}).update(reason="")
        Endorsement.objects.filter(claim__in=ids, evidence=None).delete()
        Retirement.objects.filter(claim__in=ids, claim__publication=None).update(body={})
        for publication in Publication.objects.filter(claim__in=ids):
            announce(publication)


def packs(purge: Purge) -> None:
    """Renderings and datasets. A pack holds only claim ids, so it and its renderings keep their CIDs."""
    for part in in_parts(purge.claims):
        Rendering.objects.filter(pack__in=Entry.objects.filter(claim__in=part).values("pack")).update(
            markdown=""
        )
        Example.objects.filter(claim__in=part).update(questions=[])


def trials(purge: Purge) -> None:
    """Briefs that were made from the item or the conversation, and answers that may repeat either."""
    briefs = purge.project.briefs.all()
    for items in in_parts(purge.items):
        purge_briefs(briefs.filter(item__in=items))
    for part in in_parts(purge.claims):
        purge_briefs(briefs.filter(claim__in=part))
        purge_outputs(Rendering.objects.filter(pack__in=Entry.objects.filter(claim__in=part).values("pack")))
    for ids in in_parts({*purge.passages, *(one.id for one in purge.conversations)}):
        purge_briefs(briefs.filter(conversation__in=ids))
    if purge.person:
        purge_briefs(briefs.filter(owner=purge.person))
    served = {item.id for item in purge.items if item.tier != Tier.LOCAL}
    purge_words(purge.project, telling(claim.content for claim in purge.claims if claim.item_id in served))


def memory(purge: Purge) -> None:
    """Command history, snapshots and cq's details. Commands read from a purged conversation go with it."""
    commands, snapshots = purge.project.commands, Snapshot.objects.filter(resource__project=purge.project)
    if purge.items:
        commands.filter(Q(call__text__contains=BLACK) | Q(result__text__contains=BLACK)).delete()
    for items in in_parts(purge.items):
        commands.filter(attachments__item__in=items).delete()
        snapshots.filter(attachments__item__in=items).delete()
        commands.filter(skill__in=items).update(skill=None)
    for part in in_parts(purge.claims):
        Origin.objects.filter(claim__in=part).delete()
        openings = telling(claim.content[:_OPENING] for claim in part)
        for field, rows in (("command", commands), ("output", commands), ("text", snapshots)):
            if holding := [Q((f"{field}__contains", opening)) for opening in openings]:
                rows.filter(reduce(or_, holding)).delete()
    if purge.person:
        # What is still attached was approved with an item that stays.
        approved = {"attachments__item__review": Item.Review.APPROVED}
        commands.filter(owner=purge.person).exclude(**approved).delete()
        snapshots.filter(owner=purge.person).exclude(**approved).delete()
        purge.project.tags.filter(owner=purge.person).delete()
    purge.project.resources.filter(snapshots=None).delete()


def gaps(purge: Purge) -> None:
    """Searches that share words with what goes. An agent's may repeat its conversation, so its owner's all go."""
    askers = {one.owner_id for one in purge.conversations} | {purge.person and purge.person.id}
    texts = [*(one.quote for one in purge.quotes), *(claim.wording.text for claim in purge.claims)]
    gone = "\n".join(map(normalised, texts))
    passages = telling(map(normalised, [*texts, *(claim.content for claim in purge.claims)]))
    for gap in purge.project.gaps.all():
        asked = normalised(gap.text)
        is_part = telling([asked]) and asked in gone
        if gap.user_id in askers or is_part or any(passage in asked for passage in passages):
            gap.delete()


def conversations(purge: Purge) -> None:
    """Last, as the others find their rows through these. Messages, journals and runs go with them."""
    for part in in_parts(purge.conversations):
        waiting = Run.objects.filter(conversation__in=part, status=Run.Status.WAITING).exclude(backfill=None)
        for backfill_id, count in Counter(waiting.values_list("backfill", flat=True)).items():
            Backfill.objects.filter(id=backfill_id).update(processed=F("processed") + count)
        names = [one.external_id for one in part]
        Delivery.objects.filter(project=purge.project, conversation_key__in=names).update(conversation_key="")
        Tombstone.objects.bulk_create(Tombstone.of(one) for one in part)
        Conversation.objects.filter(id__in=[one.id for one in part]).delete()


# Each runs in the purge's transaction, in this order. `purge.claims` and `purge.quotes` keep their text throughout.
HOLDERS: list[Callable[[Purge], None]] = [
    passages,
    runs,
    quotes,
    items,
    claims,
    packs,
    trials,
    memory,
    gaps,
    conversations,
]


def _black_out(messages: Iterable[Message], texts: set[str]) -> None:
    longest_first = sorted(texts, key=len, reverse=True)
    for message in messages:
        text = message.text
        for passage in longest_first:
            text = text.replace(passage, BLACK * len(passage))
        if text != message.text:
            Message.objects.filter(id=message.id).update(text=text)
