from django.apps import AppConfig
from django.db.models import Model
from django.db.models.signals import pre_save

from core.redaction import erased


class WorkbenchConfig(AppConfig):
    name = "workbench"

    def ready(self) -> None:
        pre_save.connect(keep_erased_text_out)


def keep_erased_text_out(instance: Model, **signal: object) -> None:
    """Names and settings do not pass through redaction. A signal also covers the columns that are added later."""
    if erased.current.get().recogniser:
        from workbench.erase.rewriting import black_out_unsaved

        black_out_unsaved(instance)
