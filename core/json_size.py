"""Refuses JSON that would take many times its size in memory, before it is decoded."""

from core.errors import TooLarge

# Decoded, an empty object takes 24 times the room of its three bytes. Real documents have one in 20 bytes or more.
CONTAINERS = 500_000
BYTES_A_FURTHER_CONTAINER = 16
_PIECE = 2**20


def check_containers(document: bytes | str) -> None:
    if len(document) <= CONTAINERS:
        return
    data = document if isinstance(document, bytes) else document.encode(errors="replace")
    allowed = CONTAINERS + len(data) // BYTES_A_FURTHER_CONTAINER
    if _brackets(data) <= allowed:
        return
    # Brackets inside strings open nothing.
    data, count, quotes = data.replace(b"\\\\", b"").replace(b'\\"', b""), 0, 0
    for start in range(0, len(data), _PIECE):
        parts = data[start : start + _PIECE].split(b'"')
        count += _brackets(b"".join(parts[quotes % 2 :: 2]))
        quotes += len(parts) - 1
        if count > allowed:
            raise TooLarge(f"JSON of this size may hold {allowed:,} objects and lists. Send less at a time.")


def _brackets(data: bytes) -> int:
    return data.count(b"{") + data.count(b"[")
