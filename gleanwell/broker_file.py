"""The SQLite file that is Celery's broker on a laptop. Job rows are the truth, so losing it loses nothing."""

import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path

logger = logging.getLogger(__name__)

CHECK_SECONDS = 2


class BrokerFile:
    def __init__(self, path: Path) -> None:
        self.path, self.had_tables, self.check_at = path, False, 0.0

    def remove_if_damaged(self) -> bool:
        """Processes that have the file open must then be restarted. The first to connect makes a new one."""
        if time.monotonic() < self.check_at:
            return False
        self.check_at = time.monotonic() + CHECK_SECONDS
        if not self._is_damaged():
            return False
        logger.warning("The broker's file was damaged, and is made again. No work is lost.")
        self.had_tables = False
        for ending in ("", "-journal"):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)
        return True

    def _is_damaged(self) -> bool:
        if not self.path.exists():
            return self.had_tables
        try:
            with closing(sqlite3.connect(self.path, timeout=0)) as broker:
                if not broker.execute("SELECT 1 FROM sqlite_master").fetchone():
                    return self.had_tables
                self.had_tables = True
                return bool(broker.execute("PRAGMA quick_check(1)").fetchone() != ("ok",))
        except sqlite3.OperationalError:
            # It is busy, or the disk is full.
            return False
        except sqlite3.DatabaseError:
            return True
