"""The backup file: a ZIP of a manifest, and of one member per table with a JSON array per row."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import orjson
from pydantic import BaseModel

from core.errors import Conflict, Invalid

FORMAT = 1
MANIFEST = "gleanwell-backup.json"
BATCH_BYTES = 2**20
# What zipfile raises depends on where the damage lies.
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)

Migration = tuple[str, str]


class Table(BaseModel):
    columns: list[str]
    rows: int
    # The highest id ever given out, which may be that of a deleted row. 0 if its ids are not counted.
    last_id: int


class Manifest(BaseModel):
    format: int = FORMAT
    release: str
    made_at: datetime
    migrations: list[Migration]
    # Two while one is replacing the other.
    secret_keys: list[str]
    tables: dict[str, Table]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        # The default level takes three times as long, to save a sixth.
        self.zip = ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1)

    def add_table(self, name: str, rows: Iterable[Sequence[Any]]) -> int:
        count, pending = 0, bytearray()
        with self.zip.open(_member(name), "w", force_zip64=True) as member:
            for row in rows:
                count += 1
                pending += orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
                if len(pending) > BATCH_BYTES:
                    member.write(pending)
                    pending.clear()
            member.write(pending)
        return count

    def add_manifest(self, manifest: Manifest) -> None:
        self.zip.writestr(MANIFEST, manifest.model_dump_json(indent=1))


class Reader:
    def __init__(self, archive: ZipFile, manifest: Manifest) -> None:
        self.zip, self.manifest = archive, manifest

    def batches(self, table: str) -> Iterator[list[list[Any]]]:
        with self.zip.open(_member(table)) as member:
            while whole_lines := member.read(BATCH_BYTES) + member.readline():
                yield [orjson.loads(line) for line in whole_lines.splitlines()]


@contextmanager
def opened(path: Path) -> Iterator[Reader]:
    """Only once every member has matched its checksum and its count of rows."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise Invalid(f"Could not read {path}: {error.strerror}.", code="unreadable") from None
    with file:
        try:
            archive = ZipFile(file)
            manifest = _manifest_in(archive)
            for name, table in manifest.tables.items():
                if _lines_in(archive, name) != table.rows:
                    raise BadZipFile
        except (*_DAMAGE, KeyError, TypeError):
            raise Invalid(
                f"{path} is cut short, damaged, or not a Gleanwell backup. Nothing was changed.",
                code="damaged_backup",
            ) from None
        yield Reader(archive, manifest)


def too_new(release: object) -> Conflict:
    return Conflict(
        f"The backup was made by a newer Gleanwell ({release}). Upgrade, then restore it. Nothing was changed.",
        code="newer_backup",
    )


def _manifest_in(archive: ZipFile) -> Manifest:
    fields = orjson.loads(archive.read(MANIFEST))
    if fields["format"] > FORMAT:
        raise too_new(fields["release"])
    return Manifest.model_validate(fields)


def _lines_in(archive: ZipFile, table: str) -> int:
    with archive.open(_member(table)) as member:
        return sum(block.count(b"\n") for block in iter(lambda: member.read(BATCH_BYTES), b""))


def _member(table: str) -> str:
    return f"tables/{table}.jsonl"
