"""Work on many rows at once, in which a row that fails stops only itself.

Such a row is set aside as a job of its own, which workers try again and `gleanwell doctor` lists.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet
from django.db.models.functions import Cast

from core import jobs, outages
from core.models import Job

logger = logging.getLogger(__name__)

M = TypeVar("M", bound=Model)


class Batch(jobs.Handler):
    """Decorates a module's function that takes the ids of rows.

    The function must be safe to repeat, and must check that each row is still due. Call it outside a transaction.
    """

    def __init__(self, function: Callable[[Sequence[Any]], None]) -> None:
        super().__init__(lambda subject: function([subject]))
        self.function = function
        self.name = f"{function.__module__}.{function.__name__}"

    def __call__(self, ids: Iterable[Any]) -> None:
        """After a failure each half is tried by itself, down to the single row."""
        if not (ids := list(ids)):
            return
        try:
            self.function(ids)
            return
        except Exception as error:
            if isinstance(error, jobs.Later) or outages.caused(error):
                raise
            if len(ids) == 1:
                self._set_aside(ids[0], error)
                return
        self(ids[: len(ids) // 2])
        self(ids[len(ids) // 2 :])

    def ids_in(self, rows: QuerySet[M]) -> QuerySet[M, Any]:
        """Without the rows that are set aside, which a sweep would otherwise find again at every turn."""
        set_aside = Job.objects.filter(handler=self.name).values_list(Cast("subject", rows.model._meta.pk))
        return rows.exclude(pk__in=set_aside).values_list("pk", flat=True)

    def _set_aside(self, row_id: Any, error: Exception) -> None:
        # Both databases read a UUID without dashes, and SQLite stores it so.
        subject = row_id.hex if isinstance(row_id, UUID) else row_id
        logger.error("%s failed on %s, which is set aside", self.name, subject, exc_info=error)
        jobs.set_aside(jobs.new_job(self.name, subject, jobs.Priority.BULK), error)
