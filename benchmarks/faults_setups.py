"""The two set-ups, with a handle on everything that can be broken. Every process is one that was started here."""

import os
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from tests.fake_model import FakeModel
from tests.real_server import Server, eventually
from tests.team import Broker, Postgres, Team

DISK_BYTES = 400 * 2**20
ENVIRONMENT = {"GLEANWELL_EMBEDDING_MODEL": "small", "GLEANWELL_IDLE_SECONDS": "1"}


@contextmanager
def small_disk(folder: Path) -> Iterator[Path]:
    """A tmpfs, where mounting is allowed. Otherwise it is a plain folder, which `fill` refuses."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES},mode=755", "tmpfs", folder]
    is_mounted = subprocess.run(mount, capture_output=True).returncode == 0
    try:
        yield folder
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


def can_fill(disk: Path) -> bool:
    return disk.is_mount() and psutil.disk_usage(str(disk)).total == DISK_BYTES


def fill(disk: Path, seconds: float) -> None:
    """Also takes whatever is freed meanwhile."""
    assert can_fill(disk)
    until = time.monotonic() + seconds
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        while time.monotonic() < until:
            try:
                ballast.write(bytes(2**20))
            except OSError:
                time.sleep(0.02)
    (disk / "ballast").unlink()


class Laptop:
    """SQLite under `gleanwell serve`, which must restart its own processes."""

    def __init__(self, server: Server, disk: Path) -> None:
        self.server, self.disk = server, disk
        self.faults = {"kill all at once": self.kill_all, "flush the broker": self.flush_broker}

    def kill(self, role: str) -> None:
        def find() -> psutil.Process | None:
            assert self.server.process.poll() is None, "`gleanwell serve` has given up"
            with suppress(psutil.Error):
                children = psutil.Process(self.server.process.pid).children()
                return next((child for child in children if role in child.cmdline()), None)

        eventually(find).kill()

    def kill_all(self) -> None:
        self.server.kill()
        self.server.log.rename(self.server.log.with_name(f"serve-{time.time_ns()}.log"))
        self.server.start()

    def flush_broker(self) -> None:
        with closing(sqlite3.connect(self.disk / "home/broker.sqlite3", timeout=30)) as broker, broker:
            # Each start makes the file anew, and it has no tables until its first use.
            if broker.execute("SELECT 1 FROM sqlite_master WHERE name = 'kombu_message'").fetchone():
                broker.execute("DELETE FROM kombu_message")

    def revive(self) -> list[str]:
        assert self.server.process.poll() is None, "`gleanwell serve` has given up"
        return []


class Cluster:
    """PostgreSQL, a broker and separate processes. This stands in for the service manager that restarts them."""

    def __init__(self, server: Team, disk: Path, database: Postgres, broker: Broker) -> None:
        self.server, self.disk, self.database, self.broker = server, disk, database, broker
        self.faults = {
            "flush the broker": broker.client.flushall,
            "kill the broker for 5 s": self.restart_broker,
            "restart PostgreSQL": lambda: self.restart_database("fast", 0),
            "crash PostgreSQL for 20 s": lambda: self.restart_database("immediate", 20),
        }

    def kill(self, role: str) -> None:
        """Of the workers, the one that has run longest."""
        self.server.kill(name := next(name for name in self.server.processes if name.startswith(role)))
        self.server.launch(name)

    def restart_broker(self) -> None:
        self.broker.__exit__()
        time.sleep(5)
        self.broker.__enter__()

    def restart_database(self, mode: str, seconds: float) -> None:
        self.database.stop(mode)
        time.sleep(seconds)
        self.database.start()

    def revive(self) -> list[str]:
        """Starts whatever has ended by itself, and names it."""
        ended = [name for name, process in self.server.processes.items() if process.poll() is not None]
        if not (self.database.folder / "data/postmaster.pid").exists():
            self.database.start()
            ended.append("PostgreSQL")
        for name in self.server.commands.keys() & ended:
            self.server.launch(name)
        return ended


@contextmanager
def laptop(folder: Path, model: FakeModel) -> Iterator[Laptop]:
    os.environ.pop("DATABASE_URL", None)
    os.environ.pop("CELERY_BROKER_URL", None)
    with (
        small_disk(folder / "disk") as disk,
        Server(folder, model, GLEANWELL_HOME=str(disk / "home"), **ENVIRONMENT) as server,
    ):
        yield Laptop(server.start(), disk)


@contextmanager
def cluster(folder: Path, model: FakeModel) -> Iterator[Cluster]:
    # As root, PostgreSQL runs as another user, who must reach its folder.
    folder.chmod(0o755)
    with (
        small_disk(folder / "disk") as disk,
        Postgres(disk / "postgres") as database,
        Broker() as broker,
        Team(folder, database, broker, model, GLEANWELL_WORKER_THREADS="2", **ENVIRONMENT) as server,
    ):
        yield Cluster(server.start(), disk, database, broker)
