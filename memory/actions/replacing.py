"""Replacing what an earlier import made of a rule.

Either the rule has since been edited in its file, or its item lacks the headings and scope that govern it. An item
of the second kind has no file in its origin, and may say the opposite of the rule. A skill that lacks its front
matter is of that kind too.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from rapidfuzz import fuzz, process

from core.access import Actor
from core.identities import identity_of
from knowledge.mirror.skills import SKILL_FILE
from knowledge.models import Item, Relation
from memory.imports.sameness import pieces_of, without_context
from memory.models import Origin
from memory.shapes import IMPORT_OF, MOST_FILE_RULES, PASTED
from review.actions.withdrawing import archive
from review.trail.recording import Act

# The most recent ones are compared.
MOST_EARLIER = 10_000
# An edited rule shares this percentage of its first characters with its earlier wording.
LEAST_LIKENESS, LONGEST_COMPARED = 70, 1000


class Rule(NamedTuple):
    file: str
    content: str


def earlier_imports(
    actor: Actor,
    rules: Mapping[Item, Rule],
    tool: str,
    known: Collection[Item],
    fingerprints: Collection[str],
) -> dict[Item, list[Item]]:
    """For each new item, the earlier items that it replaces. Those in `known` are right as they are."""
    if not rules:
        return {}
    origins = Origin.objects.filter(
        ~Q(item__review=Item.Review.UNNOMINATED) | Q(item__owner=actor.user),
        item__project=actor.project,
        item__status=Item.Status.ACTIVE,
        tool__startswith=tool if tool == SKILL_FILE else IMPORT_OF,
    ).order_by("-item__created_at")
    successors = _without_context(origins.filter(file=""), rules)
    if fingerprints:
        files = {rule.file for rule in rules.values()} - {PASTED}
        successors |= _edited(origins.filter(file__in=files), rules, set(fingerprints))
    replaced: dict[Item, list[Item]] = defaultdict(list)
    for item in Item.objects.select_related("claim", "origin").in_bulk(successors).values():
        if item not in known:
            replaced[successors[item.id]].append(item)
    return replaced


def _without_context(origins: QuerySet[Origin], rules: Mapping[Item, Rule]) -> dict[Any, Item]:
    """By an earlier item's id, the new item that holds its every line."""
    pieces = {item: pieces_of(rule.content) for item, rule in rules.items()}
    holding: dict[str, list[Item]] = defaultdict(list)
    for item, own in pieces.items():
        for piece in own:
            holding[piece].append(item)
    successors: dict[Any, Item] = {}
    for item_id, content in origins.values_list("item", "claim__content")[:MOST_EARLIER]:
        if earlier := pieces_of(content):
            candidates = holding.get(max(earlier, key=len), [])
            if successor := next((item for item in candidates if earlier <= pieces[item]), None):
                successors[item_id] = successor
    return successors


def _edited(origins: QuerySet[Origin], rules: Mapping[Item, Rule], fingerprints: set[str]) -> dict[Any, Item]:
    """By the id of an item whose rule has left its file, the new item that is most like that rule."""
    earlier = origins.values_list("item", "claim__fingerprint", "claim__content")[:MOST_FILE_RULES]
    gone = {item_id: content for item_id, fingerprint, content in earlier if fingerprint not in fingerprints}
    # If most rules are gone, this may be another repository's file of the same name. Only the same words then count.
    cutoff = 100 if len(gone) * 2 > len(earlier) else LEAST_LIKENESS
    words = {item: without_context(rule.content)[:LONGEST_COMPARED] for item, rule in rules.items()}
    successors = {}
    for item_id, content in gone.items():
        own = without_context(content)[:LONGEST_COMPARED]
        if best := process.extractOne(own, words, scorer=fuzz.ratio, score_cutoff=cutoff):
            successors[item_id] = best[2]
    return successors


def told_of(actor: Actor, earlier: list[Item], tool: str) -> str:
    first = min(earlier, key=lambda item: not item.is_served)
    others = f" and {len(earlier) - 1:,} more" if len(earlier) > 1 else ""
    how = "before they were edited" if first.origin.file else "without all their context"
    said = f"An earlier import made “{first.claim.title}”{others} from these lines, {how}."
    if any(item.is_served for item in earlier):
        return f"{said} Agents get that wording until this one is approved."
    if all(item.review == Item.Review.REJECTED for item in earlier):
        return f"{said} That was rejected."
    if all(_is_withdrawn(actor, item, tool) for item in earlier):
        return f"{said} This takes its place, and that is archived."
    return f"{said} Approving this archives that."


def replace(actor: Actor, replaced: Mapping[Item, list[Item]], tool: str) -> None:
    """The caller holds the project's lock. Only a reviewer retires what a person has approved or edited."""
    links = []
    for successor, earlier in replaced.items():
        for item in earlier:
            if _is_withdrawn(actor, item, tool):
                archive(
                    item, identity_of(actor), "Imported again, with its context.", Act.REPLACED, successor
                )
            elif item.review != Item.Review.REJECTED:
                links.append(Relation(source=successor, target=item, kind=Relation.Kind.WOULD_SUPERSEDE))
    Relation.objects.bulk_create(links)


def _is_withdrawn(actor: Actor, item: Item, tool: str) -> bool:
    """The importer's own item from a file of the same name, which nobody has decided on, edited or said again.

    An edit is found by likeness, which can err, so a reviewer always decides on that.
    """
    if item.origin.file:
        return False
    is_untouched = item.claim_id == item.origin.claim_id and not item.evidence_count
    is_waiting = item.review in (Item.Review.UNNOMINATED, Item.Review.PENDING)
    return item.owner_id == actor.user.id and item.origin.tool == tool and is_untouched and is_waiting
