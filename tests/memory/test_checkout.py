"""The commands that work in a checkout: resources, skills, import and registration."""

import json
import tomllib
from itertools import count

import cq
import pytest
from skills_ref import validate

from tests.client.importing import Machine, Recorder

pytestmark = pytest.mark.slow

numbers = count()
INSTRUCTIONS = "# Testing\n- Run `make test` first.\n- Keep tests quick.\n"


class Checkout(Machine):
    def __init__(self, folder, server):
        token = server.token(f"checkout-{next(numbers)}")
        super().__init__(folder, server.url, token)
        self.api = server.api(token)

    def put(self, name, text):
        return self.write(f"app/{name}", text.encode())

    def ok(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def answering(self, answer, *arguments):
        with self.write("answer", answer.encode()).open() as stdin:
            return self.run(*arguments, stdin=stdin)

    def list(self, path):
        return self.api.get(path).json()["results"]

    def approve_all(self):
        for one in self.list("promotions?status=pending"):
            self.api.post(f"promotions/{one['id']}/verdicts", json={"verdict": "approve"}).raise_for_status()


@pytest.fixture
def checkout(tmp_path, server):
    return Checkout(tmp_path, server)


def test_refresh_notices_files_and_runs_nothing_unasked(checkout):
    for name in ("a.txt", "src/b.txt", ".env"):
        checkout.put(name, "one\n")
    checkout.put(".gitignore", ".env\n")
    (checkout.repository / "link").symlink_to(checkout.write("outside", b"x"))
    for refused in (".env", "link", "../outside", ".git/config"):
        assert checkout.run("resources", "add", refused).returncode == 1
    checkout.ok("resources", "add", "a.txt")
    items = [{"content": f"About {ref}.", "refs": [ref]} for ref in ("a.txt", "src", ".env")]
    checkout.api.post("proposals", json={"items": items})
    checkout.api.post("resources", json={"resources": [{"uri": "command:touch ran"}]})
    checkout.put("a.txt", "one\r\n")
    assert "Checked 2 resources: 0 changed" in checkout.ok("resources", "refresh", "--check")
    assert not (checkout.repository / "ran").exists()

    (checkout.repository / "a.txt").unlink()
    checkout.put("src/new.txt", "two"), checkout.put(".env", "two")
    assert checkout.run("resources", "refresh", "--check", "--allow", "touch ran").returncode == 1
    assert [one["trust"]["suspect"] for one in checkout.list("items")] == [True, True, False]
    assert (checkout.repository / "ran").exists()


def test_refreshing_in_a_folder_that_is_no_checkout_reports_no_file_as_deleted(checkout):
    checkout.put("a.txt", "one")
    checkout.ok("resources", "add", "a.txt")
    assert "0 changed" in checkout.ok("resources", "refresh", cwd=checkout.home)


def test_output_too_long_to_hash_whole_is_refused(checkout):
    done = checkout.run("resources", "add", "command:head -c 11000000 /dev/zero")
    assert done.returncode == 1 and "more than 10 MiB" in done.stderr


def test_a_page_is_fetched_by_the_client(checkout):
    with Recorder() as site:
        checkout.ok("resources", "add", site.listen().url)
    assert "contributor" in checkout.ok("resources", "show", site.url)


def test_a_skill_is_reviewed_installed_edited_and_checked(checkout):
    written = checkout.put(
        "SKILL.md",
        "---\nname: run-tests\ndescription: Runs the tests.\n---\n```sh\ntrue\n```\n```sh\ncat ready\n```\n",
    )
    checkout.ok("skills", "propose", written)
    assert "not approved" in checkout.run("skills", "install", "run-tests").stderr
    checkout.approve_all()
    checkout.ok("skills", "install", "run-tests")
    path = checkout.repository / ".claude/skills/run-tests/SKILL.md"
    assert validate(path.parent) == []

    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n") + b"Then relax.\r\n")
    assert "was edited here" in checkout.run("skills", "install", "run-tests").stderr
    checkout.ok("skills", "propose", path.parent)
    assert (
        checkout.list("promotions?status=pending")[0]["content"]
        == "---\nname: run-tests\n---\n\nRuns the tests.\n\n```sh\ntrue\n```\n```sh\ncat ready\n```\nThen relax."
    )
    checkout.approve_all()
    checkout.ok("skills", "install", "run-tests")

    assert "cat ready" in checkout.answering("n\n", "skills", "check", "run-tests").stdout
    assert not checkout.list("commands")
    for _ in range(2):
        assert checkout.answering("y\n", "skills", "check", "run-tests").returncode == 1
    assert checkout.list("items")[0]["trust"]["contradictions"] == 1
    checkout.put("ready", "")
    assert checkout.answering("y\n", "skills", "check", "run-tests").returncode == 0
    assert checkout.list("items")[0]["trust"]["corroborations"] == 1


def test_installing_a_skill_loses_no_front_matter_and_writes_through_no_link(checkout):
    own = "---\nname: tidy\ndescription: Tidies.\nallowed-tools: Read\n---\nSort the imports.\n"
    target, path = checkout.write("SKILL.md", own.encode()), checkout.put(".claude/skills/tidy/SKILL.md", own)
    checkout.ok("skills", "propose", path)
    checkout.approve_all()
    path.unlink(), path.symlink_to(target)
    checkout.ok("skills", "install", "tidy", "--force")
    assert "gleanwell.item_id" in path.read_text() and target.read_text() == own
    path.write_text(path.read_text().replace("metadata:", "model: haiku\nmetadata:"))
    assert "was edited here" in checkout.run("skills", "install", "tidy").stderr
    assert "model: haiku" in path.read_text() and "allowed-tools: Read" in path.read_text()


def test_importing_shows_a_preview_nominates_and_adds_nothing_twice(checkout, server, tmp_path):
    checkout.put("notes.txt", "From the disk.")
    dump = {
        "tags": [{"name": "db", "description": "Databases"}],
        "facts": [{"id": 1, "content": "Backups run at midnight.", "tags": ["db"]}],
        "resources": [{"id": 4, "uri": "file:notes.txt", "type": "file", "snapshot": "Old."}],
        "skills": [
            {
                "name": "restore",
                "title": "Restore",
                "content": "Stop first.",
                "references": {"facts": [1], "resources": [4]},
            }
        ],
    }
    with cq.Client(local_db_path=tmp_path / "cq.db") as client:
        client.propose("Zips hold dates", "In local time.", "Convert them.", ["files"])
    paths = (
        checkout.put("AGENTS.md", INSTRUCTIONS),
        checkout.put("dump.json", json.dumps(dump)),
        tmp_path / "cq.db",
    )
    declined = checkout.run("knowledge", "import", *paths)
    assert "5 new" in declined.stdout and "--yes" in declined.stderr and not checkout.list("items")
    checkout.ok("knowledge", "import", *paths, "--yes")
    assert "0 new, 5 already known" in checkout.ok("knowledge", "import", *paths)
    assert len(checkout.list("promotions?status=pending")) == len(checkout.list("items?tier=local")) == 5
    skill = checkout.api.get(f"skills/{checkout.list('skills')[0]['id']}").json()
    assert (skill["item"]["refs"], len(skill["references"])) == (["notes.txt"], 1)
    assert "From the disk." in checkout.ok("resources", "show", "notes.txt")

    checkout.approve_all()
    checkout.ok("knowledge", "pull")
    other = Checkout(tmp_path / "other", server)
    other.ok("knowledge", "import", checkout.repository / ".gleanwell/knowledge", "--yes")
    words = [
        sorted(
            (one["title"], one["content"], one["tags"], one["type"], one["refs"])
            for one in side.list("items")
        )
        for side in (checkout, other)
    ]
    assert words[0] == words[1]


def test_registration_keeps_the_persons_own_settings(tmp_path):
    with Recorder() as recorder:
        machine = Machine(tmp_path, recorder.listen().url, "token")
        path = machine.write("app/.codex/config.toml", b'model = "a" # mine\r\n')
        for _ in range(2):
            assert machine.run("connect", "codex").returncode == 0
        assert "mcp" in tomllib.loads(path.read_text())["mcp_servers"]["gleanwell"]["args"]
        path.write_bytes(path.read_bytes() + b"[tui]\r\n")
        machine.run("disconnect")
    assert tomllib.loads(path.read_text()) == {"model": "a", "tui": {}}
