"""Lets a request in, and reads its body within the limits."""

import gzip
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import BytesIO

from django.http import HttpRequest

from core.errors import Invalid, Problem, TooLarge, Unavailable
from traces import limits

WAIT_FOR_PLACE_SECONDS = 1
# Decoding takes several times a body's size in memory, so large ones take turns.
LARGE_BYTES = 8 * 2**20

_places = threading.BoundedSemaphore(limits.REQUESTS_AT_ONCE)
_large_turn = threading.Lock()


class Unsupported(Problem):
    status = 415
    code = "unsupported_media_type"


@contextmanager
def admitted() -> Iterator[None]:
    if not _places.acquire(timeout=WAIT_FOR_PLACE_SECONDS):
        raise Unavailable("The server is busy with other traces. Send this again shortly.", code="overloaded")
    try:
        yield
    finally:
        _places.release()


def read_body(request: HttpRequest) -> bytes:
    """As it was sent."""
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and float(length) > limits.BODY_BYTES:
        raise _too_large("The body is")
    body = request.read(limits.BODY_BYTES)
    if length.isdecimal() and len(body) < int(length):
        raise Invalid("The body ended before its Content-Length.", code="incomplete_body")
    return body


@contextmanager
def unpacked(request: HttpRequest, body: bytes) -> Iterator[bytes]:
    encoding = request.headers.get("Content-Encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "deflate"):
        raise Unsupported("The Content-Encoding must be gzip, deflate or none.")
    try:
        if encoding == "deflate":
            body = zlib.decompressobj().decompress(body, limits.BODY_BYTES + 1)
        elif encoding == "gzip":
            body = gzip.GzipFile(fileobj=BytesIO(body)).read(limits.BODY_BYTES + 1)
    except (EOFError, OSError, zlib.error) as error:
        raise Invalid(f"The body is not valid {encoding}: {error}.", code="broken_gzip") from None
    if len(body) > limits.BODY_BYTES:
        raise _too_large("Decompressed, the body is")
    with _large_turn if len(body) > LARGE_BYTES else nullcontext():
        try:
            yield body
        except RecursionError:
            raise Invalid("The body is nested too deeply.", code="too_deep") from None


def _too_large(subject: str) -> TooLarge:
    return TooLarge(f"{subject} larger than {limits.BODY_BYTES // 2**20} MiB. Send less at a time.")
