"""`gleanwell serve` and the other commands, run as a user would run them."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg

# CI names an installed copy here.
COMMAND = os.environ.get("GLEANWELL_TEST_COMMAND") or str(Path(sys.executable).with_name("gleanwell"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=60):
    """The first true value that `check` gives."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "It did not happen in time"
        time.sleep(0.1)
    return value


class Server:
    """On SQLite, or on a new database beside the one that DATABASE_URL names."""

    def __init__(self, folder, model=None, **environment):
        self.folder, self.model, self.port = folder, model, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / "serve.log"
        self.process = None
        self.env = {**os.environ, "GLEANWELL_HOME": str(folder / "home"), "GLEANWELL_IDLE_SECONDS": "0.2"}
        if model:
            self.env |= {"GLEANWELL_LLM_BASE_URL": model.url, "GLEANWELL_LLM_MODEL": "scripted"}
        self.env |= environment
        self.database = f"gleanwell_{uuid.uuid4().hex}"

    def __enter__(self):
        if url := os.environ.get("DATABASE_URL"):
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {self.database}")
            self.env["DATABASE_URL"] = urlsplit(url)._replace(path=f"/{self.database}").geturl()
        return self

    def __exit__(self, *exception):
        self.kill()
        if url := os.environ.get("DATABASE_URL"):
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(f"DROP DATABASE {self.database} WITH (FORCE)")

    def start(self, *arguments):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [COMMAND, "serve", "--port", str(self.port), *arguments],
                env=self.env,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                start_new_session=True,
            )
        eventually(lambda: self.process.poll() is not None or "is running at" in self.log.read_text(), 120)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def kill(self):
        """SIGKILL for every process at once."""
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    @property
    def sign_in_link(self):
        return re.search(r"https?://\S+/sign-in/\S+", self.log.read_text())[0]

    def run(self, *arguments, cwd=None, input="", **environment):
        """A command on the server's machine. Pass GLEANWELL_HOME to make it another machine's."""
        return subprocess.run(
            [COMMAND, *map(str, arguments)],
            env=self.env | {name: str(value) for name, value in environment.items()},
            cwd=cwd or self.folder,
            input=input,
            capture_output=True,
            text=True,
        )

    def token(self, project, user="owner", role="admin"):
        done = self.run("token", "create", "--project", project, "--user", user, "--role", role)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def api(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.Client(base_url=f"{self.url}/api/v1/", headers=headers, trust_env=False, timeout=60)
