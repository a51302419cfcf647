"""What is wrong, or about to be, with the page on which to put it right."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone

from core.access import Actor
from core.roles import Ability
from core.spending import CAP_REACHED
from core.templatetags.pages import capped
from extraction.models import Run
from goals.models import Goal
from packs.models import Pack
from recurrence.queries import count_failing
from review.queries import disputed_items
from review.requests import waiting_requests
from traces.queries import refusals_for
from workbench.figures import Figures, Yield
from workbench.models import Digest
from workbench.upkeep.queries import Look

NEARLY_SPENT = 0.8
LONG_WAIT_DAYS = 7
# A goal is worth rewording when so few of at least so many decisions were approvals.
POOR_RATE, ENOUGH_DECISIONS = 40, 10


@dataclass(frozen=True)
class Concern:
    text: str
    remedy: str
    url: str


def concerns(actor: Actor, figures: Figures, yields: dict[Goal, Yield], spent: int) -> Iterator[Concern]:
    project = actor.project

    def page(name: str, *arguments: Any) -> str:
        return reverse(name, args=[project.slug, *arguments])

    cap = project.daily_token_cap
    held = Run.objects.filter(goal__in=yields, status=Run.Status.WAITING).exclude(code="")
    if reasons := held.filter(code=CAP_REACHED).values_list("reason", flat=True)[:1]:
        yield Concern(reasons[0], "See the cap", page("settings"))
    elif cap and spent >= NEARLY_SPENT * cap:
        yield Concern(f"{spent / cap:.0%} of today's token cap is spent.", "See the cap", page("settings"))
    for goal, result in yields.items():
        if goal.status != Goal.Status.ACTIVE:
            continue
        if result.failed:
            text = f"{result.failed:,} run{pluralize(result.failed)} of {goal.name} failed."
            yield Concern(text, "See why", f"{page('goal', goal.id)}?status=failed")
        current = figures.yield_of([goal.current_id])
        rate = current.approval_rate or 0
        if current.approved + current.rejected >= ENOUGH_DECISIONS and rate < POOR_RATE:
            text = f"Reviewers approve only {rate:.0f}% of what {goal.name} finds."
            yield Concern(text, "Open the goal", page("goal", goal.id))
    if refusal := refusals_for(actor).filter(last_at__gt=timezone.now() - timedelta(days=1)).first():
        yield Concern(f"Traces from {refusal.name} were refused.", "See why", page("sources"))
    if actor.can(Ability.REVIEW):
        if disputed := disputed_items(actor).count():
            text = f"{disputed:,} approved item{pluralize(disputed, ' is,s are')} flagged or contradicted."
            yield Concern(text, "Settle", page("disputes"))
        if waiting := waiting_requests(actor).count():
            text = f"{waiting:,} request{pluralize(waiting, ' waits,s wait')} for another reviewer."
            yield Concern(text, "Answer", page("requests"))
        look = Look(actor)
        if look.failed_trials().exists():
            yield Concern(
                "A pack failed its latest trial.", "See which", f"{page('maintenance')}#failing_trials"
            )
        if look.expiring_packs().filter(catalog=Pack.Catalog.ON_DEMAND).exists():
            yield Concern("A pack is about to expire.", "See which", f"{page('maintenance')}#expiring_packs")
        if repeated := count_failing(actor):
            text = f"{capped(repeated)} approved item{pluralize(repeated, ' was,s were')} repeated although served."
            yield Concern(text, "Review", page("repeated"))
        if figures.oldest_days >= LONG_WAIT_DAYS:
            yield Concern(
                f"An item has waited {figures.oldest_days} days for review.", "Review", page("queue")
            )
    if actor.can(Ability.ADMINISTER) and project.subscriptions.exclude(problem="").exists():
        yield Concern(
            "A commons that this project follows cannot be read.", "See why", page("commons-settings")
        )
    if actor.user.is_superuser and Digest.objects.filter(project=project).exclude(problem="").exists():
        yield Concern("The digest could not be sent.", "See why", page("digest"))
