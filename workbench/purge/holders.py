"""Everything that holds text from a conversation or an item. Whatever comes to hold some joins HOLDERS."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import or_

from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils import timezone

from core.identities import project_itself
from core.marks import BLACK
from core.speakers import Speaker
from extraction.models import Backfill, PaidReply, Run
from knowledge.actions.evidence import remove_evidence
from knowledge.actions.items import save_item
from knowledge.gaps.actions import normalised
from knowledge.gaps.purged import remember_words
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
from memory.queries.resources import unused_resources
from packs.models import Entry, Example, Rendering
from packs.trials.actions.purging import purge_briefs, purge_outputs, purge_words
from review.actions.publishing import announce
from review.actions.withdrawing import archive
from review.models import Adoption, ChangeRequest, Promotion, Verdict
from review.trail.recording import Act
from traces.actions.forks import tombstone_of
from traces.actions.writer import PURGED_TITLE
from traces.models import Conversation, Message, Tombstone
from workbench.models import PurgedRuns
from workbench.purge.plans import Purge, in_parts, telling

# Enough of a text to look it up by.
_OPENING = 200


def passages(purge: Purge) -> None:
    """A purged item's words, where they were said and wherever an agent was given them or repeated them."""
    for conversation_id, texts in purge.passages.items():
        purge.blacked_out |= _black_out(Message.objects.filter(conversation=conversation_id), texts)
        Conversation.objects.filter(id=conversation_id).update(title=PURGED_TITLE)
    served = {item.id for item in purge.items if item.tier != Tier.LOCAL}
    claims = [claim for claim in purge.claims if claim.item_id in served and telling([claim.content])]
    delivered = Message.objects.filter(conversation__project=purge.project).exclude(speaker=Speaker.HUMAN)
    for part in in_parts(claims):
        holding = reduce(or_, (Q(text__contains=claim.content[:_OPENING]) for claim in part))
        purge.blacked_out |= _black_out(
            delivered.filter(holding),
            telling(text for claim in part for text in (claim.content, claim.title)),
        )


def runs(purge: Purge) -> None:
    """Run logs, dry runs and the model's kept replies. Those of a purged conversation go with it."""
    gone = {str(item.id) for item in purge.items}
    said = (quote for quote in purge.quotes if gone & {str(quote.item_id), str(quote.merged_from_id)})
    sources = {quote.conversation_id for quote in said} - {None}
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
    for planned in purge.items:
        # A fresh copy, as the planned one must keep its title for the reply.
        item = Item.objects.get(id=planned.id)
        archive(item, project_itself(item.project_id), "Purged.", Act.PURGED)
        # Its review and the time of that stay, as the overview and calibration count them.
        item.purged_at, item.review_reason, item.nominate_at = timezone.now(), "", None
        save_item(item)
    for part in in_parts(purge.items):
        # Calibration counts flags and corroborations too, so they stay, settled and without their words.
        endorsements = Endorsement.objects.filter(item__in=part)
        endorsements.open_flags().update(resolved_at=timezone.now())
        endorsements.update(body={})
        Reference.objects.filter(item__in=part).delete()
        Relation.objects.filter(Q(source__in=part) | Q(target__in=part)).delete()
        Adoption.objects.filter(item__in=part).update(claim={}, purge_due=False)


def claims(purge: Purge) -> None:
    """Their ids stay, so that what names them still verifies. Reasons go too, as they often repeat the words."""
    for part in in_parts(purge.claims):
        ids = [claim.id for claim in part]
        Claim.objects.filter(id__in=ids).update(title="", content="", tags=[], fingerprint="", body={})
        Embedding.objects.filter(claim__in=ids).delete()
        Promotion.objects.filter(claim__in=ids).update(facets="")
        Verdict.objects.filter(claim__in=ids).update(body={})
        ChangeRequest.objects.filter(item__in={claim.item_id for claim in part}).update(reason="")
        Endorsement.objects.filter(claim__in=ids, evidence=None, item__purged_at=None).delete()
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
    for ids in in_parts(purge.blacked_out):
        commands.filter(Q(call__in=ids) | Q(result__in=ids)).delete()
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
    unused_resources(purge.project).delete()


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


def searches(purge: Purge) -> None:
    """So that searching for a secret, to see that it is gone, does not store it again."""

    def texts() -> Iterator[str]:
        yield from (evidence.quote for evidence in purge.quotes)
        yield from (claim.wording.text for claim in purge.claims)
        for is_human in (Q(speaker=Speaker.HUMAN), ~Q(speaker=Speaker.HUMAN)):
            for part in in_parts(purge.conversations):
                said = Message.objects.filter(is_human, conversation__in=part)
                yield from said.values_list("text", flat=True).iterator()

    remember_words(purge.project, texts())


def conversations(purge: Purge) -> None:
    """Last, as the others find their rows through these. Messages, journals and runs go with them."""
    for part in in_parts(purge.conversations):
        waiting = Run.objects.filter(conversation__in=part, status=Run.Status.WAITING).exclude(backfill=None)
        for backfill_id, count in Counter(waiting.values_list("backfill", flat=True)).items():
            Backfill.objects.filter(id=backfill_id).update(processed=F("processed") + count)
        names = [one.external_id for one in part]
        Delivery.objects.filter(project=purge.project, conversation_key__in=names).update(conversation_key="")
        Tombstone.objects.bulk_create(map(tombstone_of, part))
        _keep_counts(Run.objects.filter(conversation__in=part, dry_run=None))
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
    searches,
    conversations,
]


def _keep_counts(runs: QuerySet[Run]) -> None:
    counts = runs.values_list("version").annotate(
        read=Count("id", filter=Q(status__in=Run.READ)), spent=Sum("tokens")
    )
    for version_id, read, tokens in counts:
        PurgedRuns.objects.get_or_create(version_id=version_id)
        PurgedRuns.objects.filter(version=version_id).update(
            read=F("read") + read, tokens=F("tokens") + tokens
        )


def _black_out(messages: Iterable[Message], texts: set[str]) -> set[int]:
    """Gives the ids of those that changed."""
    longest_first, changed = sorted(texts, key=len, reverse=True), set()
    for message in messages:
        text = message.text
        for passage in longest_first:
            text = text.replace(passage, BLACK * len(passage))
        if text != message.text:
            Message.objects.filter(id=message.id).update(text=text)
            changed.add(message.id)
    return changed
