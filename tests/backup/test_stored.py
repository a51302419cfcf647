"""What earlier releases left on people's disks. `store.py` makes the files."""

import gzip
import json
import sqlite3
import zipfile
from contextlib import closing

import psycopg
import pytest

from tests.backup.places import SECRET_KEY, STORED, Place

pytestmark = pytest.mark.parametrize("release", sorted(path.stem for path in STORED.glob("*.zip")))


def assert_whole(release, found):
    with zipfile.ZipFile(STORED / f"{release}.zip") as backup:
        tables = json.loads(backup.read("gleanwell-backup.json"))["tables"]
        messages = [json.loads(line) for line in backup.read("tables/traces_message.jsonl").splitlines()]
    assert [name for name, table in tables.items() if len(found.get(name, ())) < table["rows"]] == []
    text = tables["traces_message"]["columns"].index("text")
    assert sorted(json.loads(row["text"]) for row in found["traces_message"]) == sorted(
        row[text] for row in messages
    )


def test_an_earlier_data_folder_opens_and_can_be_backed_up_before_it_is_migrated(release, tmp_path):
    old = Place(tmp_path)
    old.file.write_bytes(gzip.decompress((STORED / f"{release}.sqlite3.gz").read_bytes()))
    assert "opens none of the stored keys" in old.run("backup", tmp_path / "backup.zip", fails=True)
    (tmp_path / "secret.key").write_text(SECRET_KEY)
    old.run("backup", tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as now, zipfile.ZipFile(STORED / f"{release}.zip") as then:
        assert sorted(now.namelist()) == sorted(then.namelist())
    assert_whole(release, old.examine())


@pytest.mark.team
def test_an_earlier_backup_restores_on_postgresql(release, team):
    team.run("restore", STORED / f"{release}.zip")
    assert_whole(release, team.examine())


@pytest.mark.team
def test_text_and_times_that_an_earlier_release_let_in_move_to_postgresql(release, team, tmp_path):
    old = Place(tmp_path, GLEANWELL_SECRET_KEY=SECRET_KEY)
    old.file.write_bytes(gzip.decompress((STORED / f"{release}.sqlite3.gz").read_bytes()))
    log = json.dumps({"dropped": ["a\0b\ud83d \U0001f600 \\u0000"]})
    with closing(sqlite3.connect(old.file)) as database, database:
        database.execute("UPDATE memory_command SET command = ?", ["echo \0"])
        database.execute("UPDATE extraction_run SET log = ?", [log])
        database.execute("UPDATE traces_message SET written_at = '0001-01-01 00:00:00'")
    old.run("backup", tmp_path / "backup.zip")
    team.run("restore", tmp_path / "backup.zip")
    with psycopg.connect(team.env["DATABASE_URL"]) as database:
        assert set(database.execute("SELECT command FROM memory_command")) == {("echo \ufffd",)}
        dropped = set(database.execute("SELECT log->'dropped'->>0 FROM extraction_run"))
        assert dropped == {("a\ufffdb\ufffd \U0001f600 \\u0000",)}
