from typing import Any

from django.core.management import BaseCommand
from django.utils import timezone

from workbench.timekeeping import trust_clock


class Command(BaseCommand):
    help = "Say that this machine's clock is right. Stored times that lie in the future become the present."

    def handle(self, *arguments: Any, **options: Any) -> None:
        trust_clock()
        self.stdout.write(f"The server now trusts that it is {timezone.now():%Y-%m-%d %H:%M} UTC.")
