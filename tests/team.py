"""A team's set-up as plain processes: PostgreSQL, Valkey or Redis, and the compose file's commands."""

import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx2
import psycopg
import redis
import yaml

from tests.real_server import COMMAND, Server, eventually, free_port

# Debian keeps PostgreSQL's server off the PATH.
_POSTGRES_FOLDERS = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
INITDB = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *map(str, _POSTGRES_FOLDERS)]))
PGBOUNCER = shutil.which("pgbouncer", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
BROKER = shutil.which("valkey-server") or shutil.which("redis-server")
SERVICES = yaml.safe_load((Path(__file__).parents[1] / "docker" / "compose.yaml").read_text())["services"]


class Postgres:
    """A cluster of its own, in `folder` or a temporary one. Each option is a `name=value`."""

    def __init__(self, folder=None, options=()):
        self.temporary = folder is None
        self.folder = Path(folder or tempfile.mkdtemp(prefix="gleanwell-postgres-"))
        self.port, self.options = free_port(), options
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (self.folder / "data").exists():
            if os.geteuid() == 0:
                shutil.chown(self.folder, "postgres")
            self._run(
                "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"
            )
        self.start()
        return self

    def __exit__(self, *exception):
        with suppress(subprocess.CalledProcessError):
            self.stop()
        if self.temporary:
            shutil.rmtree(self.folder)

    def start(self):
        options = [
            f"port={self.port}",
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            *self.options,
        ]
        self._run(
            "pg_ctl", "start", "-D", "data", "-l", "log", "-o", " ".join(f"-c {each}" for each in options)
        )

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "stop", "-D", "data", "-m", mode)

    def _run(self, program, *arguments):
        command = [Path(INITDB).with_name(program), *arguments]
        subprocess.run(command, cwd=self.folder, user=_postgres_user(), check=True, stdout=subprocess.DEVNULL)


class PgBouncer:
    """In transaction mode, and handing each transaction the connection that has waited longest."""

    def __init__(self, database):
        self.database, self.port = database, free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        settings = self.database.folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.database.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 5\n"
        )
        self.process = subprocess.Popen([PGBOUNCER, "-q", settings], user=_postgres_user())
        eventually(self._answers)
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True


def _postgres_user():
    """PostgreSQL and PgBouncer refuse to run as root."""
    return pwd.getpwnam("postgres").pw_uid if os.geteuid() == 0 else None


class Broker:
    def __init__(self, *options):
        self.port, self.options = free_port(), options
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port)

    def __enter__(self):
        command = [BROKER, "--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *self.options]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers)
        return self

    def __exit__(self, *exception):
        self.client.close()
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


class Team(Server):
    """`with Postgres() as database, Broker() as broker, Team(folder, database, broker, model) as team: team.start()`

    Each process has a data folder of its own, as in a container. Nothing restarts one but `launch`.
    """

    def __init__(self, folder, database, broker, model=None, workers=2, **environment):
        shared = {
            "DATABASE_URL": database.url,
            "CELERY_BROKER_URL": broker.url,
            "GLEANWELL_SECRET_KEY": secrets.token_urlsafe(48),
        }
        super().__init__(folder, model, **shared | environment)
        self.env.setdefault("GLEANWELL_PUBLIC_URL", self.url)
        web, scheduler, worker = (SERVICES[name]["command"][1:] for name in ("web", "scheduler", "worker"))
        self.commands = {
            "web": [*web, "--host", "127.0.0.1", "--port", str(self.port)],
            "scheduler": scheduler,
        }
        self.commands |= {f"worker-{number}": worker for number in range(workers)}
        self.processes = {}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        for name in self.commands:
            self.launch(name)
        eventually(self._is_ready, 180)
        return self

    def launch(self, name):
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                [COMMAND, *self.commands[name]],
                env=self.env_of(name),
                stdout=log,
                stderr=log,
                cwd=self.folder,
            )

    def env_of(self, name):
        return self.env | {"GLEANWELL_HOME": str(self.folder / name)}

    def is_healthy(self, name):
        """By the compose file's own health check."""
        _, program, *arguments = SERVICES[name.partition("-")[0]]["healthcheck"]["test"]
        command = [
            Path(COMMAND).with_name(program),
            *(each.replace("8750", str(self.port)) for each in arguments),
        ]
        return subprocess.run(command, env=self.env_of(name), capture_output=True).returncode == 0

    def kill(self, *names):
        """SIGKILL for the named processes, or for all."""
        for name in names or list(self.processes):
            process = self.processes.pop(name)
            process.kill()
            process.wait()

    @property
    def sign_in_link(self):
        return self.run("link").stdout.strip()

    def _is_ready(self):
        for name, process in self.processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text()
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{self.url}/healthz", trust_env=False).is_success
