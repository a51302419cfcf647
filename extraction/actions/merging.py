"""Filing one finding: as more evidence for an item that says the same, or as a new item."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from django.db.models import Q

from core.access import nominates_automatically
from core.llm.chat import Chat
from core.speakers import Speaker
from extraction.actions.matching import match, original_of
from extraction.interruptions import start_again_if_overtaken
from extraction.models import Run
from extraction.pipeline.judge import SHORTLIST, compare
from extraction.pipeline.shapes import Finding
from knowledge import search
from knowledge.actions.evidence import add_evidence, link_contradiction
from knowledge.actions.items import add_extracted_item
from knowledge.indexing import Meaning
from knowledge.models import Claim, Evidence, Item, Tier
from knowledge.wording import LONGEST_CONTENT, LONGEST_TITLE, Wording, clean_wording
from traces.models import Message


@dataclass(frozen=True)
class Filed:
    how: Literal["new", "joined", "echo"]
    item_id: Any


def file_finding(run: Run, finding: Finding, chat: Chat) -> Filed:
    project, owner_id = run.goal.project, run.conversation.owner_id
    wording = clean_wording(finding.title[:LONGEST_TITLE], finding.content[:LONGEST_CONTENT])

    def join_known() -> Filed | None:
        start_again_if_overtaken(run)
        known = _known_item(run, finding, wording)
        return _join(run, finding, original_of(known)) if known else None

    return match(
        project,
        wording,
        settled=join_known,
        nearest=lambda meaning: search.neighbours(project, owner_id, wording.text, meaning, SHORTLIST),
        judge=partial(compare, chat=chat),
        join=partial(_join, run, finding),
        add=partial(_add, run, finding, wording),
    )


def _known_item(run: Run, finding: Finding, wording: Wording) -> Item | None:
    """Without asking the model: an item once had these very words, or an older version took this very quote."""
    reachable = (
        ~Q(item__review=Item.Review.UNNOMINATED)
        | Q(item__owner=None)
        | Q(item__owner=run.conversation.owner_id)
    )
    worded = Claim.objects.filter(reachable, fingerprint=wording.fingerprint).select_related("item")
    for claim in worded:
        # A proposed revision may say the opposite of the item it is proposed for.
        is_own_meaning = claim.id == claim.item.claim_id or claim.author_id is None
        if is_own_meaning and claim.item.project_id == run.goal.project_id:
            return claim.item
    if run.version.number == 1:
        return None
    quoted = Evidence.objects.filter(
        reachable, message=finding.turn_id, quote=finding.quote, item__goals=run.goal
    )
    earlier = quoted.exclude(item__goal_version=run.version).select_related("item").first()
    return earlier.item if earlier else None


def _join(run: Run, finding: Finding, item: Item) -> Filed:
    if finding.speaker == Speaker.AGENT and item.tier != Tier.LOCAL:
        return Filed("echo", item.id)
    _attach(run, finding, item, _evidence(run, finding))
    return Filed("joined", item.id)


def _add(run: Run, finding: Finding, wording: Wording, meaning: Meaning, opposed: list[Item]) -> Filed:
    evidence = _evidence(run, finding)
    item = add_extracted_item(run.goal.project, run.conversation.owner_id, run.version, wording, evidence)
    search.remember_meaning(item.claim, meaning)
    _attach(run, finding, item, evidence)
    for other in opposed:
        link_contradiction(item, other)
    run.new_items += 1
    run.save(update_fields=["new_items"])
    return Filed("new", item.id)


def _attach(run: Run, finding: Finding, item: Item, evidence: Evidence) -> None:
    add_evidence(item, evidence, finding.confidence)
    item.goals.add(run.goal)


def _evidence(run: Run, finding: Finding) -> Evidence:
    message = Message.objects.defer("text").get(id=finding.turn_id)
    consented = nominates_automatically(run.goal.project, run.conversation.owner_id)
    return Evidence(
        conversation=run.conversation,
        message=message,
        owner_id=run.conversation.owner_id,
        audience=Evidence.Audience.REVIEWERS if consented else Evidence.Audience.OWNER,
        quote=finding.quote,
        start=finding.start,
        speaker=message.speaker,
        correction=finding.correction,
        said_at=message.written_at,
        trace_id=message.trace_id,
        span_id=message.span_id,
    )
