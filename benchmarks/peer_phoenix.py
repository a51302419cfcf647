"""Arize Phoenix on loopback, with its telemetry off, to measure beside."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Phoenix has no setting that keeps its gRPC port off other interfaces, and no benchmark uses that port.
PROGRAM = """
from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main
start = GrpcServer.__init__
GrpcServer.__init__ = lambda *given, **named: start(*given, **named | {"disabled": True})
main()
"""
SETTINGS = {
    "HOST": "127.0.0.1",
    "TELEMETRY_ENABLED": "false",
    "ALLOW_EXTERNAL_RESOURCES": "false",
    "ALLOWED_SANDBOX_PROVIDERS": "NONE",
}


@contextmanager
def phoenix_process(python: str, folder: Path, port: int) -> Iterator[subprocess.Popen]:
    """Started, but not yet ready. `python` is the interpreter of an environment with arize-phoenix."""
    settings = SETTINGS | {"PORT": str(port), "WORKING_DIR": str(folder)}
    environment = os.environ | {f"PHOENIX_{name}": value for name, value in settings.items()}
    quiet = subprocess.DEVNULL
    server = subprocess.Popen(
        [python, "-c", PROGRAM, "serve"], env=environment, cwd=folder, stdout=quiet, stderr=quiet
    )
    try:
        yield server
    finally:
        server.kill()
        server.wait()
