"""The whole path on a team's set-up: PostgreSQL behind PgBouncer, a real broker, and processes that share no file."""

import json
import subprocess
import sys

import pytest

from tests.fake_model import FakeModel
from tests.real_server import Server, eventually, free_port
from tests.scripted import Extractor
from tests.team import Broker, PgBouncer, Postgres, Team

RULES = ["Always use pnpm in this repository.", "Never deploy on a Friday afternoon."]


@pytest.mark.team
def test_from_a_transcript_to_verified_markdown(tmp_path):
    with (
        Postgres() as postgres,
        PgBouncer(postgres) as database,
        Broker() as broker,
        FakeModel(Extractor()) as model,
        Team(tmp_path, database, broker, model) as team,
    ):
        team.start()
        token = team.token("acme")
        api = team.api(token)
        laptop = {"GLEANWELL_HOME": tmp_path / "laptop", "GLEANWELL_URL": team.url, "GLEANWELL_TOKEN": token}
        for number in range(12):
            messages = [{"role": "user", "content": f"Task {number}. {RULES[number % 2]}"}]
            (tmp_path / f"chat-{number}.json").write_text(json.dumps({"messages": messages}))
        imported = team.run("traces", "import", *tmp_path.glob("chat-*.json"), **laptop)
        assert imported.returncode == 0, imported.stderr

        goal = api.post("goals", json={"name": "Rules", "instruction": "Keep rules."}).json()["id"]
        backfill = api.post(f"goals/{goal}/backfills", json={}).json()["id"]
        eventually(lambda: api.get(f"backfills/{backfill}").json()["status"] == "done", 120)
        items = api.get("items").json()["results"]
        assert {item["content"]: item["evidence_count"] for item in items} == dict.fromkeys(RULES, 6)

        def pending():
            return api.get("promotions", params={"status": "pending"}).json()["results"]

        eventually(lambda: len(pending()) == 2)
        for promotion in pending():
            api.post(f"promotions/{promotion['id']}/verdicts", json={"verdict": "approve"}).raise_for_status()
        assert api.get("search", params={"q": "pnpm"}).json()["results"][0]["content"] == RULES[0]
        for command in ("pull", "verify"):
            done = team.run("knowledge", command, **laptop)
            assert done.returncode == 0, done.stderr
        assert RULES[1] in team.run("knowledge", "find", "Friday", **laptop).stdout
        assert len(api.get("export").json()["items"]) == 2
        assert team.run("backup", tmp_path / "backup.zip").returncode == 0
        assert not [log.name for log in tmp_path.glob("*.log") if '"ERROR"' in log.read_text().upper()]

        eventually(lambda: all(map(team.is_healthy, team.commands)))
        team.kill()
        assert not any(map(team.is_healthy, team.commands))


def test_a_separate_process_will_not_make_up_a_secret_of_its_own(tmp_path):
    done = Server(tmp_path).run("run", "worker", DATABASE_URL="postgres://127.0.0.1:1/none")
    assert done.returncode == 1 and "GLEANWELL_SECRET_KEY" in done.stderr


@pytest.mark.team
def test_a_brokers_certificate_and_name_are_checked(tmp_path):
    certificate, key, port = tmp_path / "broker.crt", tmp_path / "broker.key", free_port()
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = "--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key
    connect = "from gleanwell.celery import app; app.connection().ensure_connection(max_retries=0)"

    def complaint(url):
        """The worker's and the doctor's must agree."""
        server = Server(tmp_path, CELERY_BROKER_URL=url)
        worker = subprocess.run(
            [sys.executable, "-c", connect], env=server.env, capture_output=True, text=True
        )
        checks = json.loads(server.run("doctor", "--json").stdout)["checks"]
        doctor = next(check for check in checks if check["name"] == "broker")
        assert (doctor["status"] == "ok") == (worker.returncode == 0)
        return worker.stderr

    with Broker(*tls, "--tls-auth-clients", "no"):
        assert "certificate verify failed" in complaint(f"rediss://localhost:{port}/0")
        assert "mismatch" in complaint(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}")
        assert not complaint(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}")
