import time
from argparse import ArgumentTypeError
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx2
from django.core.management.base import BaseCommand, CommandError, CommandParser
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from core import local_server
from core.access import Actor
from core.actions.projects import operator
from extraction.actions.backfills import start_backfill
from extraction.estimates import Estimate, estimate_backfill
from extraction.models import Backfill
from extraction.unnominated import unnominated_of_backfill
from goals.models import Goal
from goals.queries import get_goal_named


def start_of(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"write {text!r} like 2026-01-31 or 2026-01-31T09:00:00Z") from None


def end_of(text: str) -> datetime:
    """A bare date includes its whole day."""
    return start_of(text) + (timedelta(0) if ":" in text else timedelta(days=1, microseconds=-1))


def servers_estimate(goal: Goal, since: datetime | None, until: datetime | None) -> Estimate | None:
    """The running server knows which model will read: this shell may lack its GLEANWELL_LLM_* variables."""
    if not (server := local_server.find()):
        return None
    try:
        response = httpx2.post(
            f"{server.url}/api/v1/goals/{goal.id}/estimates",
            json={name: at.isoformat() for name, at in (("since", since), ("until", until)) if at},
            headers={"Authorization": f"Bearer {server.key}", local_server.PROJECT_HEADER: goal.project.slug},
            timeout=120,
            trust_env=False,
        )
        return Estimate(**response.raise_for_status().json())
    except httpx2.HTTPError:
        # A server that was killed leaves its address behind.
        return None


class Command(BaseCommand):
    help = "Apply a goal to past conversations. The running server's workers do the reading."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--project", required=True, metavar="SLUG", help="The project's name.")
        parser.add_argument("--goal", required=True, metavar="NAME", help="The goal's name.")
        parser.add_argument("--since", type=start_of, metavar="T", help="A date or time. UTC unless it says.")
        parser.add_argument("--until", type=end_of, metavar="T", help="The same. A date includes its day.")
        parser.add_argument("--dry-run", action="store_true", help="Only print the estimate.")
        parser.add_argument("--wait", action="store_true", help="Show progress until it ends.")

    def handle(self, **options: Any) -> None:
        actor = operator(options["project"])
        goal = get_goal_named(actor, options["goal"])
        window = options["since"], options["until"]
        estimate = servers_estimate(goal, *window) or estimate_backfill(actor, goal.id, *window)
        model = "the embedded model" if estimate.embedded else f'the external model "{goal.current.model}"'
        self.stdout.write(
            f"Conversations: {estimate.conversations:,} in the window, {estimate.unread:,} unread."
            f" About {estimate.tokens:,} tokens on {model}."
        )
        if estimate.cap_problem:
            self.stdout.write(estimate.cap_problem)
        if estimate.days_at_cap > 1:
            self.stdout.write(f"At the daily token cap that takes {estimate.days_at_cap:,} days.")
        if options["dry_run"]:
            return
        backfill = start_backfill(actor, goal.id, *window)
        self.stdout.write(f"Started backfill {backfill.id}.")
        if not local_server.find():
            self.stderr.write("No server is running on this data folder. It waits for `gleanwell serve`.")
        if options["wait"]:
            try:
                self.follow(backfill)
            except KeyboardInterrupt:
                raise CommandError(
                    "Stopped waiting. The backfill goes on: cancel it on the goal's page."
                ) from None
            self.report(actor, backfill)

    def follow(self, backfill: Backfill) -> None:
        console = Console(stderr=True)
        columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("{task.description}")
        with Progress(*columns, console=console) as progress:
            bar = progress.add_task("")
            told = ""
            while not backfill.is_finished:
                time.sleep(0.25)
                backfill.refresh_from_db()
                summary = f"{backfill.new_items:,} new items, {backfill.failed:,} failed"
                progress.update(bar, total=backfill.total, completed=backfill.processed, description=summary)
                if backfill.waiting_reason not in ("", told):
                    told = backfill.waiting_reason
                    console.print(f"Waiting. {told}", markup=False)

    def report(self, actor: Actor, backfill: Backfill) -> None:
        self.stdout.write(
            f"{backfill.status.capitalize()}: {backfill.processed:,} of {backfill.total:,} conversations,"
            f" {backfill.new_items:,} new items, {backfill.tokens:,} tokens."
        )
        waiting = unnominated_of_backfill(actor, backfill)
        if waiting.own or waiting.others:
            self.stdout.write(
                "Some of the new items are not in the review queue. They wait for their owners to nominate them,"
                " under Review."
            )
        if backfill.failed:
            raise CommandError(
                f"{backfill.failed:,} failed. Run this again to retry them. {backfill.failure_reason}"
            )
        if backfill.status == Backfill.Status.CANCELLED:
            raise CommandError("The backfill was cancelled.")
