import ctypes
import os
import subprocess
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.agents.developer import Developer
from tests.agents.programs import PROGRAMS
from tests.agents.provider import Provider
from tests.fake_model import FakeModel
from tests.real_server import Server
from tests.scripted import Extractor

CLONE_NEWNET = 0x40000000
PR_SET_CHILD_SUBREAPER = 36


@pytest.fixture(scope="module")
def installation():
    folder = os.environ.get("GLEANWELL_TEST_AGENTS")
    if not folder:
        pytest.fail("Run `.ci/install-agents FOLDER`, and name that folder in GLEANWELL_TEST_AGENTS")
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def only_loopback(installation):
    """Moves this thread, and whatever it starts, into a network namespace of its own. That takes root."""
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as outside:
        if libc.unshare(CLONE_NEWNET):
            warnings.warn("No network namespace: the agents can reach the network", stacklevel=1)
            yield
            return
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        yield
        libc.setns(outside.fileno(), CLONE_NEWNET)


@pytest.fixture(scope="module")
def isolated_server(only_loopback, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with FakeModel(Extractor()) as model, Server(folder, model, HF_HUB_OFFLINE="1") as server:
        yield server.start()


@pytest.fixture
def home(isolated_server):
    """Afterwards ends what the test started. Daemons become this process's children, so none is missed."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    earlier = set(psutil.Process().children())
    # A short path, as sockets lie in it.
    with tempfile.TemporaryDirectory(prefix="home-") as folder:
        yield Path(folder).resolve()
        while children := set(psutil.Process().children()) - earlier:
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
                    child.wait()


@pytest.fixture(params=PROGRAMS, ids=lambda program: program.name)
def program(request):
    return request.param


@pytest.fixture
def developer(program, installation, isolated_server, home):
    with Provider() as provider:
        yield Developer(program, installation, home, isolated_server, provider)
