"""What earlier releases left on people's disks. `store.py` makes the files."""

import gzip
import json
import zipfile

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
