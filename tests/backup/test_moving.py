import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import Mock
from zipfile import ZipFile

import psycopg
import pytest
from django.apps import apps
from django.db import connection, models

from core import jobs, vault
from core.errors import Problem, Unavailable
from tests.backup.examining import contents
from tests.backup.filling import fill
from tests.backup.places import STORED
from tests.people import settle
from workbench.backup import archive, restoring, tables
from workbench.backup.saving import back_up

pytestmark = pytest.mark.django_db(transaction=True)
BACKUP = max(STORED.glob("*.zip"))
# It loads more apps, and is never called.
SIGN_ON = {
    "GLEANWELL_PUBLIC_URL": "http://localhost",
    "GLEANWELL_OIDC_ISSUER": "http://localhost",
    "GLEANWELL_OIDC_CLIENT_ID": "gleanwell",
    "GLEANWELL_OIDC_CLIENT_SECRET": "made-up",
}


def altered(path, member, old, new):
    """A copy of the stored backup that is whole, but says something else."""
    with ZipFile(BACKUP) as source, ZipFile(path, "w") as copy:
        assert old in source.read(member)
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new) if name == member else source.read(name))
    return path


@pytest.mark.team
def test_a_server_moves_to_postgresql_and_back_with_every_value_and_under_other_keys(
    admin, teammate, model, team, laptop, tmp_path
):
    fill(admin, teammate, model)
    before = contents()
    back_up(tmp_path / "first.zip")
    team.run("restore", tmp_path / "first.zip", **SIGN_ON)
    team.run("backup", tmp_path / "second.zip", **SIGN_ON)
    laptop.run("restore", tmp_path / "second.zip")
    assert team.examine() == before
    assert laptop.examine() == before

    for table in apps.get_models():
        for field in table._meta.concrete_fields:
            if isinstance(field, models.BinaryField) and not field.name.startswith("sealed_"):
                for value in filter(None, table.objects.values_list(field.name, flat=True)):
                    with pytest.raises(Unavailable):
                        vault.unseal(value)


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(admin, tmp_path, monkeypatch):
    admin.say("Before.")
    read = tables.read

    def say_more():
        admin.say("Meanwhile.")
        connection.close()

    def read_while_written_to(model):
        if model._meta.db_table in ("traces_conversation", "traces_message"):
            with ThreadPoolExecutor() as other:
                other.submit(say_more).result()
        return read(model)

    monkeypatch.setattr(tables, "read", read_while_written_to)
    saved = back_up(tmp_path).manifest.tables
    assert (saved["traces_conversation"].rows, saved["traces_message"].rows) == (1, 1)
    assert len(admin.list("conversations")) == 3


def test_a_purge_during_a_backup_holds_up_no_writer_and_leaves_no_text(admin, tmp_path, monkeypatch):
    doomed, read = admin.say("The zanzibar plan."), tables.read

    def purge_and_write():
        admin.post(f"conversations/{doomed}/purge")
        settle()
        admin.say("Meanwhile.")
        connection.close()

    def read_during_a_purge(model):
        if model._meta.db_table == "traces_message":
            # Less than the 30 s for which SQLite would wait for the backup.
            other.submit(purge_and_write).result(timeout=20)
        return read(model)

    monkeypatch.setattr(tables, "read", read_during_a_purge)
    with ThreadPoolExecutor() as other:
        back_up(tmp_path)
    jobs.wake()
    jobs.work()
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        assert not any(b"zanzibar" in file.read_bytes() for file in database.parent.glob(f"{database.name}*"))


def test_a_backup_is_private_and_replaces_a_file_only_when_told_and_only_once_whole(
    admin, tmp_path, monkeypatch
):
    path = tmp_path / "backup.zip"
    path.write_text("Precious.")
    with pytest.raises(Problem, match="--overwrite"):
        back_up(path)
    with monkeypatch.context() as patch, pytest.raises(Problem, match="No space left"):
        patch.setattr(
            archive.Writer, "add_manifest", Mock(side_effect=OSError(28, "No space left on device"))
        )
        back_up(path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["Precious."]
    back_up(path, overwrite=True)
    assert path.stat().st_mode & 0o777 == 0o600
    assert restoring.check(path).tables["core_project"].rows == 1


def test_a_backup_that_is_cut_or_changed_anywhere_is_refused_or_reads_the_same(tmp_path):
    def everything(path):
        with archive.opened(path) as backup:
            return backup.manifest, [list(backup.batches(name)) for name in backup.manifest.tables]

    whole, path, chance = BACKUP.read_bytes(), tmp_path / "backup.zip", random.Random(0)
    for place in [0, len(whole) - 1, *chance.sample(range(len(whole)), 100)]:
        path.write_bytes(whole[:place])
        with pytest.raises(Problem, match="cut short, damaged"):
            restoring.restore(path, replace=True)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        with suppress(Problem):
            assert everything(path) == everything(BACKUP)


@pytest.mark.parametrize(
    ("old", "new"), [(b'"0001_initial"', b'"9999_later"'), (b'"format": 1', b'"format": 2')]
)
def test_a_newer_releases_backup_is_refused(tmp_path, old, new):
    with pytest.raises(Problem, match="made by a newer Gleanwell"):
        restoring.restore(altered(tmp_path / "backup.zip", archive.MANIFEST, old, new), replace=True)


@pytest.mark.slow
def test_sqlite_is_replaced_only_when_told_and_not_in_use_even_if_it_is_damaged(laptop):
    laptop.home.mkdir()
    with closing(sqlite3.connect(laptop.file)) as server:
        server.executescript("PRAGMA journal_mode=WAL; CREATE TABLE django_session (x)")
        assert "Stop the server first" in laptop.run("restore", BACKUP, "--replace", fails=True)
        server.executescript("CREATE TABLE orders AS SELECT 1")
    assert "Another program" in laptop.run("restore", BACKUP, "--replace", fails=True)
    laptop.file.write_bytes(b"Damaged." * 1000)
    assert "Pass --replace" in laptop.run("restore", BACKUP, fails=True)
    assert laptop.file.read_bytes() == b"Damaged." * 1000
    laptop.run("restore", BACKUP, "--replace")
    assert "There is data in" in laptop.run("restore", BACKUP, fails=True)
    laptop.run("backup", f"{laptop.home}/new folder/")
    assert len(list(laptop.home.glob("new folder/gleanwell-*.zip"))) == 1


@pytest.mark.team
def test_postgresql_is_replaced_only_when_not_in_use_and_keeps_its_data_if_that_fails(team, tmp_path):
    def run(statement):
        with psycopg.connect(team.env["DATABASE_URL"]) as session:
            return session.execute(statement).statusmessage

    run("CREATE TABLE django_session AS SELECT 1; CREATE TABLE unrelated AS SELECT 1")
    assert "Another program" in team.run("restore", BACKUP, "--replace", fails=True)
    run(
        "CREATE TABLE core_project AS SELECT 1 AS old; CREATE TABLE django_migrations AS SELECT 1 AS id,"
        " 'core' AS app, '9999_later' AS name, now() AS applied"
    )
    assert "Another program" in team.run("restore", BACKUP, "--replace", fails=True)
    run("CREATE TABLE traces_conversation (); CREATE TABLE knowledge_claim ()")
    run("INSERT INTO django_migrations (id, app) VALUES (0, 'shop'), (2, 'traces'), (3, 'knowledge')")
    run("UPDATE django_migrations SET name = '9999_later'")
    assert "Another program" in team.run("restore", BACKUP, "--replace", fails=True)
    run("DELETE FROM django_migrations WHERE app = 'shop'")
    with psycopg.connect(team.env["DATABASE_URL"]):
        assert "Stop the server first" in team.run("restore", BACKUP, "--replace", fails=True)
    too_long = altered(tmp_path / "long.zip", "tables/traces_message.jsonl", b'"human"', b'"human and more"')
    assert "traces_message has a value" in team.run("restore", too_long, "--replace", fails=True)
    assert run("SELECT old FROM core_project") == "SELECT 1"
    team.run("restore", BACKUP, "--replace")
    assert run("SELECT * FROM core_project, unrelated WHERE slug = 'acme'") == "SELECT 1"
