"""Times backup and restore on both databases: python -m benchmarks.backups DATA_FOLDER

The folder, which is only read, goes to a backup, and that to a new SQLite file and to a new PostgreSQL database.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.real_server import COMMAND
from tests.team import Postgres


def timed(name: str, *arguments: object, **environment: object) -> None:
    began, own = time.monotonic(), {variable: str(value) for variable, value in environment.items()}
    process = subprocess.Popen([COMMAND, *map(str, arguments)], env=os.environ | own)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    seconds, cpu = time.monotonic() - began, used.ru_utime + used.ru_stime
    print(
        f"{name}: {seconds:.0f} s, {cpu:.0f} s of its own CPU, peak {used.ru_maxrss // 1024} MiB\n",
        flush=True,
    )


def main() -> None:
    os.environ.pop("DATABASE_URL", None)
    with tempfile.TemporaryDirectory() as scratch, Postgres() as database:
        folder = Path(scratch)
        backup, team = folder / "first.zip", {"GLEANWELL_HOME": folder / "team", "DATABASE_URL": database.url}
        timed("Backup of SQLite", "backup", backup, GLEANWELL_HOME=sys.argv[1])
        print(f"The backup takes {backup.stat().st_size / 1e6:.0f} MB.\n")
        timed("Restore into PostgreSQL", "restore", backup, **team)
        timed("Backup of PostgreSQL", "backup", folder / "second.zip", **team)
        timed("Restore into SQLite", "restore", folder / "second.zip", GLEANWELL_HOME=folder / "laptop")


if __name__ == "__main__":
    main()
