from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import BaseCommand

from core.errors import Conflict
from workbench.backup import sealed


class Command(BaseCommand):
    help = (
        "Seals every stored secret with GLEANWELL_SECRET_KEY, after opening it with GLEANWELL_OLD_SECRET_KEY."
    )

    def handle(self, *arguments: Any, **options: Any) -> None:
        sealed.reseal_in_place(apps.get_models())
        opened, locked = sealed.try_key(apps.get_models(), [settings.SECRET_KEY])
        if locked:
            raise Conflict(
                f"Neither key opens {locked} of the {opened + locked} stored secrets, which are as they were."
                " Set GLEANWELL_OLD_SECRET_KEY to the key that sealed them."
            )
        self.stdout.write(
            f"The present key opens every stored secret ({opened}). Unset GLEANWELL_OLD_SECRET_KEY."
        )
