"""`gleanwell serve`: prepares the data folder, then keeps the server's processes running."""

import errno
import ipaddress
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

from django.conf import settings
from django.db import OperationalError, connection
from filelock import FileLock, Timeout

from core import environment, local_server
from core.errors import Conflict, Invalid, Unavailable
from core.files import data_folder
from gleanwell.broker_file import BrokerFile
from gleanwell.management import migrate, start_django

STOP_SECONDS = 4
# A process that dies this soon, this many times running, is not started again at once.
SHORT_LIFE_SECONDS = 10
MOST_SHORT_LIVES = 5
PAUSE_SECONDS = 10


class Child:
    def __init__(self, name: str, *arguments: str) -> None:
        self.name = name
        self.command = [sys.executable, "-P", "-m", "gleanwell.processes", name, *arguments]
        self.short_lives = 0
        self.has_worked = False
        self.restart_at: float | None = None
        self.start()

    def start(self) -> None:
        self.started = time.monotonic()
        inherited = {**os.environ, "GLEANWELL_HOME": str(data_folder()), "GLEANWELL_SUPERVISED": "1"}
        self.process = subprocess.Popen(self.command, stdin=subprocess.PIPE, env=inherited)

    def keep_running(self) -> None:
        if (status := self.process.poll()) is None:
            return
        self.restart_at = self.restart_at or time.monotonic() + self._pause_after(status)
        if time.monotonic() >= self.restart_at:
            self.restart_at = None
            self.start()

    def _pause_after(self, status: int) -> float:
        """One that has never worked is set up wrongly. One that has may be waiting out a full disk."""
        is_short = time.monotonic() - self.started < SHORT_LIFE_SECONDS
        self.has_worked |= not is_short
        self.short_lives = self.short_lives + 1 if is_short and status > 0 else 0
        keeps_failing = self.short_lives >= MOST_SHORT_LIVES
        if keeps_failing and not self.has_worked:
            raise Unavailable(f"The {self.name} process keeps failing. Its messages above say why.")
        # The log may be on the disk that is full.
        with suppress(OSError):
            print(f"The {self.name} process ended with status {status}. Starting it again.", file=sys.stderr)
        return PAUSE_SECONDS if keeps_failing else 0


def serve(host: str, port: int, *, demo: bool) -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    check_port(host, port)
    environment.check()
    try:
        with FileLock(data_folder() / "serve.lock", timeout=STOP_SECONDS):
            _supervise(host, port, demo, stopping)
    except Timeout:
        raise Conflict(
            f"Gleanwell is already running on {data_folder()}. Stop it, or set GLEANWELL_HOME to another folder."
        ) from None
    except (OSError, OperationalError) as error:
        raise Unavailable(f"Could not run on {data_folder()}: {error}") from None


def _supervise(host: str, port: int, demo: bool, stopping: threading.Event) -> None:
    is_named = environment.PUBLIC_URL.read() or environment.ALLOWED_HOSTS.read()
    if host not in ("localhost", "127.0.0.1", "::1") and not is_named:
        os.environ[environment.ALLOWED_HOSTS.name] = "*"
    reachable = _reachable(host)
    url = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"
    children: list[Child] = []
    try:
        local_server.announce(url)
        greeting = _prepare(url, demo)
        broker_file = BrokerFile(settings.BROKER_FILE)
        broker_file.remove_if_damaged()
        children.append(Child("web", host, str(port)))
        while not _is_listening(reachable, port):
            if stopping.wait(0.05):
                return
            children[0].keep_running()
        print(greeting, flush=True)
        children.extend(Child(name) for name in ("worker", "scheduler", "model"))
        while not stopping.wait(0.5):
            if broker_file.remove_if_damaged():
                for child in children:
                    if child.name in ("worker", "scheduler"):
                        child.process.terminate()
            for child in children:
                child.keep_running()
    finally:
        local_server.withdraw()
        _stop(children)


def _prepare(url: str, demo: bool) -> str:
    start_django()
    from core.actions import accounts
    from workbench.demo import create_demo

    migrate()
    administrator = accounts.ensure_administrator()
    if demo:
        create_demo(administrator)
    lines = [f"Gleanwell is running at {url}, with its data in {data_folder()}. Ctrl-C stops it.", ""]
    if accounts.has_way_in(administrator):
        lines.append(f"Sign in as {administrator.username}.")
    else:
        lines.append(
            f"Sign in with this one-time link:\n\n    {accounts.create_sign_in_link(administrator)}\n"
        )
    lines.append(f"For a new link, run: {local_server.own_command()} link\n")
    connection.close()
    return "\n".join(lines)


def check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Conflict(
                f"Port {port} is already in use. Stop what is using it, or choose another:"
                f" `gleanwell serve --port {port + 1}`, or `make run PORT={port + 1}`."
            ) from None
        raise Invalid(
            f"Cannot listen on {host} port {port}: {error.strerror}. Check --host and --port."
        ) from None


def _reachable(host: str) -> str:
    with suppress(ValueError):
        if ipaddress.ip_address(host).is_unspecified:
            return "::1" if ":" in host else "127.0.0.1"
    return host


def _is_listening(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


def _stop(children: list[Child]) -> None:
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        try:
            child.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.process.kill()
            child.process.wait()
