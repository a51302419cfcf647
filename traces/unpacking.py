"""What is inside a file that is compressed with gzip or Zstandard, or is a zipped export of chats."""

import gzip
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, cast

from core.errors import Invalid, TooLarge

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Large exports are split into numbered files.
EXPORTED_CHATS = re.compile(r"conversations(-\d+)?\.json", re.IGNORECASE)
MOST_FILES_FROM_A_ZIP = 1_000
OPENING_BYTES = 64 * 2**10

_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError, zipfile.BadZipFile)
_PACKINGS: dict[type, str] = {gzip.GzipFile: "gzip", zstd.ZstdFile: "Zstandard"}
_GZIP = b"\x1f\x8b"
# The second is a skippable frame, which `pzstd` writes first.
_ZSTANDARD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_ZIP = b"PK\x03\x04"


def unpacked(stream: BinaryIO) -> Iterator[BinaryIO]:
    """Seekable streams. Read them inside `explaining_damage`."""
    magic = stream.read(4)
    stream.seek(0)
    if magic.startswith(_GZIP):
        yield cast(BinaryIO, gzip.GzipFile(fileobj=stream, mode="rb"))
    elif magic in _ZSTANDARD:
        yield cast(BinaryIO, zstd.ZstdFile(stream))
    elif magic == _ZIP:
        yield from _exported_chats(stream)
    else:
        yield stream


def opening_of(stream: BinaryIO) -> bytes:
    """Enough to recognise a format by. Later damage is left for the reader to find, after what it can read."""
    with explaining_damage(stream):
        opening = bytearray(stream.read(1))
        with suppress(*_DAMAGE):
            while len(opening) < OPENING_BYTES and (line := stream.readline(OPENING_BYTES)):
                opening += line
        stream.seek(0)
    return bytes(opening)


@contextmanager
def explaining_damage(stream: BinaryIO) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        packing = _PACKINGS.get(type(stream), "zip")
        raise Invalid(f"The {packing} data is damaged: {error}.", code=f"broken_{packing.lower()}") from None


def _exported_chats(stream: BinaryIO) -> Iterator[BinaryIO]:
    try:
        archive = zipfile.ZipFile(stream)
        for member in _chat_files(archive):
            yield cast(BinaryIO, archive.open(member))
    # Besides damage, these are a password and a kind of compression that is not built in.
    except (zipfile.BadZipFile, ValueError, OSError, RuntimeError) as error:
        raise Invalid(f"The zip file cannot be opened: {error}.", code="broken_zip") from None


def _chat_files(archive: zipfile.ZipFile) -> list[str]:
    names = sorted(set(archive.namelist()))
    chats = [name for name in names if EXPORTED_CHATS.fullmatch(name.rpartition("/")[2])]
    if "xl/workbook.xml" in names:
        raise Invalid("This is an Excel workbook. Save it as CSV UTF-8.", code="not_a_transcript")
    if not chats:
        raise Invalid(
            "Not a transcript: the zip file holds no conversations.json. Unpack it and import the folder.",
            code="not_a_transcript",
        )
    if len(chats) > MOST_FILES_FROM_A_ZIP:
        raise TooLarge(f"A zip file may hold {MOST_FILES_FROM_A_ZIP:,} files of conversations.")
    # The others decompress without a bound on memory.
    if any(
        archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        for name in chats
    ):
        raise Invalid("The zip file is not compressed with Deflate. Unpack it first.", code="broken_zip")
    return chats
