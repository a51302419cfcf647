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
from knowledge.merges import lesson_split_from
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
        return _join(run, finding, wording, known) if known else None

    return match(
        project,
        wording,
        settled=join_known,
        nearest=lambda meaning: search.neighbours(project, owner_id, wording.text, meaning, SHORTLIST),
        judge=partial(compare, chat=chat),
        join=partial(_join, run, finding, wording),
        add=partial(_add, run, finding, wording),
    )


def items_worded(project_id: Any, owner_id: int | None, wording: Wording) -> list[Item]:
    """The items that once had these very words, and that this owner's lesson may join, oldest first."""
    worded = Claim.objects.filter(_reachable_by(owner_id), fingerprint=wording.fingerprint)
    return [
        claim.item
        for claim in sorted(worded.select_related("item"), key=lambda claim: claim.item.created_at)
        # A proposed revision may say the opposite of the item it is proposed for.
        if (claim.id == claim.item.claim_id or claim.author_id is None)
        and claim.item.project_id == project_id
    ]


def refile_in_logs(evidence: Evidence, lesson: Item) -> None:
    """After a split, the runs that found the quote lead to the item that it went to."""
    for run in Run.objects.filter(conversation=evidence.conversation_id, dry_run=None).only("log"):
        for found in run.log.get("found", ()):
            if (found.get("item_id"), found.get("quote")) == (str(evidence.item_id), evidence.quote):
                found["item_id"] = str(lesson.id)
                run.save(update_fields=["log"])


def _reachable_by(owner_id: int | None) -> Q:
    """Never another person's unnominated item."""
    return ~Q(item__review=Item.Review.UNNOMINATED) | Q(item__owner=None) | Q(item__owner=owner_id)


def _known_item(run: Run, finding: Finding, wording: Wording) -> Item | None:
    """Without asking the model: an item once had these very words, or an older version took this very quote."""
    owner_id = run.conversation.owner_id
    if worded := items_worded(run.goal.project_id, owner_id, wording):
        return worded[0]
    if run.version.number == 1:
        return None
    quoted = Evidence.objects.filter(
        _reachable_by(owner_id), message=finding.turn_id, quote=finding.quote, item__goals=run.goal
    )
    earlier = quoted.exclude(item__goal_version=run.version).select_related("item").first()
    return earlier.item if earlier else None


def _join(run: Run, finding: Finding, wording: Wording, matched: Item) -> Filed | None:
    """None if these words were split off the item, and their own item is another person's private one."""
    evidence, item = _evidence(run, finding), original_of(matched)
    if lesson := lesson_split_from(item, wording, evidence):
        if lesson.review == Item.Review.UNNOMINATED and lesson.owner_id not in (None, evidence.owner_id):
            return None
        matched, item = lesson, original_of(lesson)
    if finding.speaker == Speaker.AGENT and item.tier != Tier.LOCAL:
        return Filed("echo", item.id)
    evidence.lesson_title, evidence.lesson_content = wording.title, wording.content
    evidence.merged_from = None if matched == item else matched
    _attach(run, finding, item, evidence)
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
    # Another goal may have found the same saying first.
    if stored := evidence if evidence.pk else item.evidence.filter(quote=evidence.quote).last():
        stored.found_by.add(run.version)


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
        confidence=finding.confidence,
        said_at=message.written_at,
        trace_id=message.trace_id,
        span_id=message.span_id,
    )
