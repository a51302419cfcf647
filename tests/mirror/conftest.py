import sys
import threading
from types import SimpleNamespace

import pytest

from gleanwell.cli import main
from tests.mirror.snapshots import Snapshots


@pytest.fixture
def snapshots(monkeypatch):
    with Snapshots() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("GLEANWELL_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GLEANWELL_TOKEN", "made-up")
        server.approve("1", "Use pnpm", "Install packages with pnpm, not npm.", ["tooling"])
        server.approve("2", "Keep the hooks on", "Never commit with --no-verify.")
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The default folder of a checkout that is the working directory, on a machine with no model."""
    (tmp_path / "checkout" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "checkout")
    monkeypatch.setenv("GLEANWELL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GLEANWELL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "checkout" / ".gleanwell" / "knowledge"


@pytest.fixture
def knowledge(snapshots, folder, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gleanwell", "knowledge", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=exit.value.code, out=out, err=err)

    return run
