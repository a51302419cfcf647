"""The trail in plain words, as far as the reader may see it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils.html import format_html

from core.access import Actor
from core.roles import Ability
from knowledge.models import Item, Tier
from knowledge.queries import items_for
from review.models import Decision, Verdict
from review.trail.recording import Act

# How a signed reason names another item. An id outlives an edit, and a purge need not find it.
_NAMED = re.compile(r"item ([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|claim ([0-9a-f]{64})")
# The admin log says who erased or purged. Who restored an item was not always recorded.
_UNNAMED: dict[str, str] = {Act.ERASED: "An admin", Act.PURGED: "A purge", Act.RESTORED: "Someone"}


@dataclass(frozen=True)
class Line:
    decision: Decision
    who: str
    # HTML, with a link for each item.
    what: str
    reason: str
    # Set on an approval or a rejection that the reader may see in full.
    verdict: Verdict | None


class Links:
    """Titles for some items, looked up at once. One that the reader may not see stays nameless."""

    def __init__(self, actor: Actor, item_ids: Iterable[Any]) -> None:
        visible = Exists(items_for(actor, as_admin=False).filter(id=OuterRef("id")))
        items = Item.objects.filter(id__in=set(item_ids)).annotate(is_visible=visible)
        self.found = {
            row[0]: row[1:] for row in items.values_list("id", "claim__title", "is_visible", "purged_at")
        }
        self.slug = actor.project.slug

    def to(self, item_id: Any, title: str = "") -> str:
        current, is_visible, purged_at = self.found.get(item_id, ("", False, None))
        if purged_at:
            return "a purged item"
        if not is_visible:
            return "another item"
        # The title stands inside a sentence.
        shown = (title or current).removesuffix(".")
        return format_html('<a href="{}">{}</a>', reverse("item", args=[self.slug, item_id]), shown)


def decisions_for(actor: Actor, item: Item | None = None) -> QuerySet[Decision]:
    """The latest first. Contributors see those on their own items, and on revisions that they proposed."""
    actor.require(Ability.CONTRIBUTE)
    about = Q(item=item) | Q(other=item) if item else Q(project=actor.project)
    decisions = Decision.objects.filter(about)
    if not actor.can(Ability.REVIEW):
        own = actor.project.items.filter(owner=actor.user).values("id")
        proposed = Verdict.objects.filter(promotion__proposer=actor.user).values("id")
        decisions = decisions.filter(Q(item__in=own) | Q(other__in=own) | Q(verdict__in=proposed))
    sources: tuple[str, ...] = (
        "user",
        "item",
        "verdict__claim",
        "verdict__promotion__proposer",
        "retirement",
    )
    sources += ("verdict__promotion__claim", "verdict__promotion__nominated")
    return decisions.prefetch_related(*sources, "request__item", "request__other").order_by("-id")


def lines_of(actor: Actor, decisions: Sequence[Decision]) -> list[Line]:
    links = Links(actor, (id for decision in decisions for id in (decision.item_id, decision.other_id)))
    return [_line(actor, decision, links) for decision in decisions]


def with_titles(actor: Actor, reason: str) -> str:
    """A stored reason as HTML, with a link in place of the id that it names."""
    if not (named := _NAMED.search(reason)):
        return format_html("{}", reason)
    items = Item.objects.filter(Q(id=named[1]) if named[1] else Q(claims=named[2]))
    item_id = items.values_list("id", flat=True).first()
    link = Links(actor, [item_id]).to(item_id)
    return format_html("{}{}{}", reason[: named.start()], link, reason[named.end() :])


def _line(actor: Actor, decision: Decision, links: Links) -> Line:
    act, verdict, request = Act(decision.act), decision.verdict, decision.request
    is_insider = actor.can(Ability.REVIEW) or actor.user.id in (
        decision.item.owner_id,
        verdict and verdict.promotion.proposer_id,
    )
    sentence, title, reason = str(act.label), "", ""
    if request:
        sentence = sentence.replace("{change}", request.sentence)
    if verdict and act in (Act.APPROVED, Act.REJECTED):
        sentence, title = _verdict_in_words(verdict), verdict.claim.title
        reason = verdict.basis if verdict.reviewer_id else ""
    elif act == Act.ARCHIVED and decision.retirement:
        reason = decision.retirement.body.get("reason", "").removeprefix("Archived.")
    elif act == Act.ASKED and request:
        reason = request.reason
    what = format_html(
        sentence,
        item=links.to(decision.item_id, title if is_insider else ""),
        other=links.to(decision.other_id),
    )
    if not is_insider:
        return Line(decision, _who(decision), what, "", None)
    return Line(
        decision, _who(decision), what, reason, verdict if act in (Act.APPROVED, Act.REJECTED) else None
    )


def _verdict_in_words(verdict: Verdict) -> str:
    promotion = verdict.promotion
    verb = "approved" if verdict.verdict == Verdict.Choice.APPROVE else "rejected"
    return "".join(
        [
            "edited and " * verdict.is_edit,
            verb,
            (" new tags for" if promotion.is_retagging else " a new wording of") * promotion.is_revision,
            " {item}",
            " for the commons" * (promotion.tier == Tier.COMMONS),
            ", their own wording, as the only reviewer" * verdict.own_claim,
        ]
    )


def _who(decision: Decision) -> str:
    if decision.user:
        return decision.user.username
    if decision.verdict:
        return "The policy"
    return _UNNAMED.get(decision.act, "Gleanwell")
