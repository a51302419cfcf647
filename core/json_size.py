"""Refuses JSON that would take many times its size in memory, before it is decoded."""

from core.errors import TooLarge

# Decoded, an empty object takes 24 times the room of its three bytes. Real documents have one in 20 bytes or more.
CONTAINERS = 500_000
BYTES_A_FURTHER_CONTAINER = 16
# A short string takes 12 times the room of its bytes. Values are counted by the commas between them.
VALUES = 4_000_000
BYTES_A_VALUE = 12
_PIECE = 2**20


def check_size(document: bytes | str) -> None:
    if len(document) <= CONTAINERS:
        return
    data = document if isinstance(document, bytes) else document.encode(errors="replace")
    allowed = CONTAINERS + len(data) // BYTES_A_FURTHER_CONTAINER
    allowed_values = max(VALUES, len(data) // BYTES_A_VALUE)
    if _brackets(data) <= allowed and data.count(b",") <= allowed_values:
        return
    # Brackets and commas inside strings do not count.
    data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    containers = values = quotes = 0
    for start in range(0, len(data), _PIECE):
        parts = data[start : start + _PIECE].split(b'"')
        structure = b"".join(parts[quotes % 2 :: 2])
        containers += _brackets(structure)
        values += structure.count(b",")
        quotes += len(parts) - 1
        if containers > allowed:
            raise TooLarge(f"JSON of this size may hold {allowed:,} objects and lists. Send less at a time.")
        if values > allowed_values:
            raise TooLarge(f"JSON of this size may hold {allowed_values:,} values. Send less at a time.")


def _brackets(data: bytes) -> int:
    return data.count(b"{") + data.count(b"[")
