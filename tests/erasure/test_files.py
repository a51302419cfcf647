"""An erasure on a real server, by the command, and what is then in its files."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import psycopg
import pytest

from tests.erasure.searching import SECRET
from tests.fake_model import FakeModel
from tests.real_server import Server, eventually
from tests.scripted import Extractor

RULE = f"Always sign in to staging with {SECRET} first."


def files_holding(server, text):
    """In the data folder, the log, and the files of PostgreSQL's tables and indexes."""
    paths = [path for path in server.folder.rglob("*") if path.is_file() and path.suffix != ".jsonl"]
    found = [path.name for path in paths if text.encode() in path.read_bytes()]
    if os.environ.get("DATABASE_URL"):
        with psycopg.connect(server.env["DATABASE_URL"], autocommit=True) as database:
            database.execute("CHECKPOINT")
            holding = database.execute(
                "SELECT relname FROM pg_class WHERE"
                " position(%s::bytea IN pg_read_binary_file(pg_relation_filepath(oid), 0, 1000000000, true)) > 0",
                [text.encode()],
            )
            found += [name for (name,) in holding]
    return found


@pytest.mark.slow
def test_no_file_holds_the_text_and_a_pull_and_a_new_import_are_without_it(tmp_path):
    with FakeModel(Extractor()) as model, Server(tmp_path, model) as server:
        api = server.start().api(token := server.token("acme"))

        def post(path, **body):
            return api.post(path, json=body).raise_for_status().json()

        def run(*arguments, **options):
            return server.run(*arguments, GLEANWELL_URL=server.url, GLEANWELL_TOKEN=token, **options)

        api.patch("settings", json={"auto_extract": True})
        post("goals", name="Rules", instruction="Keep rules.")
        for number in range(60):
            said = f"{'Some words. ' * number * 7}Try {SECRET} for step {number}." if number else RULE
            post("conversations", external_id=f"c{number}", messages=[{"role": "user", "content": said}])
        [promotion] = eventually(lambda: api.get("promotions").json()["results"])
        post(f"promotions/{promotion['id']}/verdicts", verdict="approve")
        api.get("search", params={"q": f"what is {SECRET} holiday rota"})
        transcript = Path(tmp_path, "chat.jsonl")
        transcript.write_text(json.dumps({"messages": [{"role": "user", "content": f"Is {SECRET} right?"}]}))
        assert run("traces", "import", transcript).returncode == run("knowledge", "pull").returncode == 0
        assert len(files_holding(server, SECRET)) > 1

        as_argument, unasked = run("erase", SECRET), run("erase", input=SECRET)
        assert as_argument.returncode and SECRET not in as_argument.stdout + as_argument.stderr
        assert unasked.returncode and "in 61 conversations and 1 item" in unasked.stdout
        erased = run("erase", "--yes", input=f"{SECRET}\n")
        assert "Erased." in erased.stdout and SECRET not in erased.stdout, erased.stderr

        for command in (("traces", "import", transcript), ("knowledge", "pull"), ("knowledge", "verify")):
            assert run(*command).returncode == 0
        counts = [row["message_count"] for row in api.get("conversations?limit=200").json()["results"]]
        assert counts == [1] * 61 and "sign in to staging" in run("knowledge", "find", "staging").stdout
        api.get("search", params={"q": SECRET})
        assert files_holding(server, SECRET) == []


@pytest.mark.slow
def test_an_erasure_that_is_killed_in_the_middle_finishes_after_a_restart(tmp_path):
    with Server(tmp_path) as server:
        api = server.start().api(server.token("acme"))
        messages = [{"role": "user", "content": f"Step {number}: {SECRET}"} for number in range(3000)]
        api.post("conversations", json={"external_id": "long", "messages": messages}).raise_for_status()
        path = f"erasures/{api.post('erasures', json={'text': SECRET}).json()['id']}"
        eventually(lambda: api.get(path).json()["status"] == "counted")
        with suppress(httpx2.TimeoutException):
            api.post(f"{path}/confirm", timeout=0.5)
        eventually(lambda: api.get(path).json()["status"] == "erasing")
        server.kill()
        assert files_holding(server, SECRET)
        server.start()
        eventually(lambda: api.get(path).json()["status"] == "done", 300)
        assert files_holding(server, SECRET) == []


@pytest.mark.skipif(not os.environ.get("DATABASE_URL"), reason="It is about PostgreSQL's old rows")
def test_it_is_not_done_while_a_snapshot_or_a_lock_keeps_the_old_rows(tmp_path):
    with Server(tmp_path) as server, psycopg.connect(server.env["DATABASE_URL"]) as backup:
        api = server.start().api(server.token("acme"))
        api.post("conversations", json={"external_id": "c", "messages": [{"role": "user", "content": RULE}]})
        path = f"erasures/{api.post('erasures', json={'text': SECRET}).json()['id']}"
        backup.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        assert api.post(f"{path}/confirm").json()["status"] == "clearing"
        with psycopg.connect(server.env["DATABASE_URL"]) as reader:
            reader.execute("LOCK traces_message IN ACCESS SHARE MODE")
            backup.rollback()
            time.sleep(8)
            assert api.get(path).json()["status"] == "clearing"
        eventually(lambda: api.get(path).json()["status"] == "done", 300)
        assert files_holding(server, SECRET) == []
