from typing import Any

from django.core.management import BaseCommand

from core import jobs


class Command(BaseCommand):
    help = "Try again now everything that `gleanwell doctor` lists as set aside."

    def handle(self, *arguments: Any, **options: Any) -> None:
        self.stdout.write(f"Jobs queued again: {jobs.retry_failing():,}.")
