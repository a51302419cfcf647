import json
import subprocess

import pytest

from tests.client.importing import Recorder

pytestmark = pytest.mark.slow


def clone(folder, remote):
    folder.mkdir(parents=True)
    for command in (["init", "-q"], ["remote", "add", "origin", remote]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


def test_checkouts_are_bound_to_projects_by_their_remotes(server, tmp_path):
    laptop = {"GLEANWELL_HOME": tmp_path / "laptop"}
    for name in ("bound-one", "bound-two"):
        token = server.token(name)
        api = server.api(token)
        item = api.post("items", json={"title": name, "content": f"A rule of {name}."}).json()["id"]
        promotion = api.post(f"items/{item}/promotions", json={"tier": "team"}).json()["id"]
        api.post(f"promotions/{promotion}/verdicts", json={"verdict": "approve"}).raise_for_status()
        checkout = clone(tmp_path / name / "app", f"git@git.example:team/{name}.git")
        assert server.run("login", server.url, cwd=checkout, input=token, **laptop).returncode == 0
    assert (tmp_path / "laptop" / "logins.json").stat().st_mode & 0o777 == 0o600

    again = clone(tmp_path / "again" / "app", "https://someone:hunter2@git.example/Team/bound-one")
    assert server.run("knowledge", "pull", cwd=again, **laptop).returncode == 0
    assert "A rule of bound-one." in server.run("knowledge", "find", "bound-one", cwd=again, **laptop).stdout
    unbound = clone(tmp_path / "unbound" / "app", "https://git.example/team/other")
    assert "--project" in server.run("knowledge", "pull", cwd=unbound, **laptop).stderr

    server.run("logout", **laptop)
    assert "gleanwell login" in server.run("knowledge", "pull", cwd=again, **laptop).stderr


def test_a_wrong_token_is_not_stored(server, tmp_path):
    done = server.run("login", server.url, "--token", "gw_wrong", GLEANWELL_HOME=tmp_path)
    assert "unknown or was revoked" in done.stderr and not (tmp_path / "logins.json").exists()


def test_the_local_key_is_refused_unless_it_is_the_running_servers(server):
    assert server.api("gwl_guess").get("me").status_code == 401


class Laptop:
    """Logged in to a team's server from one checkout. `local` is the server on the same machine."""

    def __init__(self, local, team, checkout, folder):
        self.local, self.team, self.checkout, self.folder = local, team, checkout, folder
        self.chat = folder / "chat.json"
        self.chat.write_text(json.dumps([{"role": "user", "content": "A private remark."}]))
        self.private = clone(folder / "private", "https://git.example/me/diary")
        checkout.monkeypatch.delenv("GLEANWELL_URL")
        checkout.monkeypatch.delenv("GLEANWELL_TOKEN")
        assert self.run(checkout.root, "login", team.url, "--token", "gw_team").code == 0

    def run(self, folder, *arguments):
        self.checkout.monkeypatch.chdir(folder)
        return self.checkout.run(*arguments)

    def start_local_server(self):
        announcement = (self.local.folder / "home" / "server.json").read_bytes()
        (self.folder / "home" / "server.json").write_bytes(announcement)


@pytest.fixture
def laptop(server, checkout, tmp_path):
    with Recorder().listen() as team:
        yield Laptop(server, team, checkout, tmp_path)


def test_only_a_bound_checkout_sends_to_the_team_and_an_import_names_its_destination(laptop):
    for command in (["traces", "import", laptop.chat], ["connect", "codex"], ["resources", "refresh"]):
        assert "not bound to a project" in laptop.run(laptop.private, *command).err
    assert laptop.run(laptop.private, "goals", "list").code == 0

    laptop.start_local_server()
    own = laptop.checkout.project
    assert laptop.team.url not in laptop.run(laptop.private, "traces", "import", laptop.chat).out
    done = laptop.run(laptop.private, "traces", "import", laptop.chat, "--project", own)
    assert f"Importing into the project {own} at {laptop.local.url}." in done.out
    assert len(laptop.checkout.get("conversations")) == 1 and not laptop.team.bodies

    done = laptop.run(laptop.checkout.root, "traces", "import", laptop.chat, "--json")
    assert json.loads(done.out)["destination"] == f"the project acme at {laptop.team.url}"
    assert laptop.team.texts == ["A private remark."]


def test_a_login_binds_no_home_folder(laptop, monkeypatch):
    monkeypatch.setenv("HOME", str(laptop.folder))
    assert (
        "To bind a checkout" in laptop.run(laptop.folder, "login", laptop.team.url, "--token", "gw_team").out
    )
    assert "not bound" in laptop.run(laptop.folder, "traces", "import", laptop.chat).err
    assert laptop.run(laptop.folder, "traces", "import", laptop.chat, "--project", "acme").code == 0


def test_a_name_that_both_servers_have_chooses_neither(laptop):
    laptop.local.token("acme")
    laptop.start_local_server()
    done = laptop.run(laptop.private, "traces", "import", laptop.chat, "--project", "acme")
    assert "Set GLEANWELL_URL" in done.err and not laptop.team.bodies
    assert laptop.run(laptop.checkout.root, "traces", "import", laptop.chat, "--project", "acme").code == 0


def test_a_stray_git_folder_in_a_shared_folder_makes_no_checkout(checkout, tmp_path, monkeypatch):
    shared = tmp_path / "shared"
    for name in (".git", "notes"):
        (shared / name).mkdir(parents=True)
    shared.chmod(0o1777)
    monkeypatch.chdir(shared / "notes")
    assert checkout.run("knowledge", "pull").code == 0
    assert (shared / "notes" / ".gleanwell").is_dir()
