"""Log lines that hold no conversation text and no token.

Libraries and databases quote values in their messages, and no filter can recognise a user's words.
So what is not known to be safe is left out: an exception is shown by its type, its code and its stack.
"""

import logging
import sqlite3
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from core import environment
from core.errors import Problem

logger = logging.getLogger(__name__)

OWN = (
    "core",
    "traces",
    "goals",
    "knowledge",
    "extraction",
    "review",
    "packs",
    "memory",
    "recurrence",
    "workbench",
    "gleanwell",
)
# These say only what the server did, to which host or broker.
_HARMLESS = (
    *OWN,
    "uvicorn.error",
    "celery.worker.consumer",
    "django.security.DisallowedHost",
    "django.security.csrf",
)
# PostgreSQL's classes of error that are about the server, never a value: connection, sign-in, resources, shutdown.
_SERVER_STATES = ("08", "28", "3D", "53", "57")
_SQLITE_STATES = ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "READONLY", "CORRUPT", "NOTADB")
WITHHELD = "[withheld]"


class Formatter(logging.Formatter):
    """A record's `facts`, a dictionary, become fields of their own."""

    def __init__(self, *, as_json: bool, with_messages: bool) -> None:
        super().__init__()
        self.json = JsonFormatter([]) if as_json else None
        self.with_messages = with_messages

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = (record.getMessage() if self.with_messages else _message(record)).strip()
        facts = dict(getattr(record, "facts", {}))
        error = record.exc_info[1] if record.exc_info else None
        stack = (
            "".join(traceback.format_exception(error) if self.with_messages else _stack(error))
            if error
            else ""
        )
        if not self.json:
            said = "".join(f" {name}={value}" for name, value in facts.items())
            return f"{time} {record.levelname} {record.name}: {message}{said}\n{stack}".rstrip()
        line: dict[str, Any] = {
            "time": time,
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
        }
        line |= {"pid": record.process, **facts}
        if error:
            line |= {"error": describe(error), "traceback": stack}
        return self.json.format(logging.makeLogRecord({"msg": line}))


def configuration() -> dict[str, Any]:
    level = environment.LOG_LEVEL.read().upper()
    as_json = (environment.LOG_FORMAT.read() or ("text" if sys.stderr.isatty() else "json")) == "json"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"safe": {"()": Formatter, "as_json": as_json, "with_messages": level == "DEBUG"}},
        "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "safe"}},
        "root": {"handlers": ["console"], "level": "ERROR" if level == "ERROR" else "WARNING"},
        "loggers": {
            # Without the handler that would mail each error, with its request, to nobody.
            "django": {"handlers": [], "level": "NOTSET"},
            "django.request": {"level": "ERROR"},
            **{name: {"level": level} for name in OWN},
        },
    }


def capture_strays() -> None:
    """Python itself would print uncaught exceptions and warnings, with their messages."""
    sys.excepthook = lambda kind, error, trace: logger.critical("The process failed", exc_info=error)
    threading.excepthook = lambda failure: logger.error("A thread failed", exc_info=failure.exc_value)
    warnings.showwarning = lambda message, category, filename, lineno, file=None, line=None: logger.warning(
        "%s at %s:%s", category.__name__, filename, lineno
    )


def describe(error: BaseException) -> str:
    """Its type, and as much of the reason as cannot hold a value from a request or a row."""
    reason = next(filter(None, map(_reason, _chain(error))), "")
    return f"{type(error).__name__}: {reason}" if reason else type(error).__name__


def _reason(error: BaseException) -> str:
    library = type(error).__module__.partition(".")[0]
    if isinstance(error, Problem):
        return error.code
    if isinstance(error, sqlite3.Error):
        name = getattr(error, "sqlite_errorname", "")
        return str(error) if name.removeprefix("SQLITE_").startswith(_SQLITE_STATES) else name
    if library in ("psycopg", "psycopg_pool"):
        state = getattr(error, "sqlstate", None) or ""
        if state.startswith(_SERVER_STATES) or (not state and _is_operational(error)):
            return str(error).partition("\n")[0]
        return f"{type(error).__name__} {state}".strip()
    if isinstance(error, OSError):
        return error.strerror or ""
    return str(error) if isinstance(error, ImportError) else ""


def _is_operational(error: BaseException) -> bool:
    # By name, as a server on SQLite never imports psycopg.
    return any(kind.__name__ == "OperationalError" for kind in type(error).__mro__)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _stack(error: BaseException) -> Iterator[str]:
    for one in reversed(list(_chain(error))):
        yield "Traceback (most recent call last):\n"
        yield from traceback.format_tb(one.__traceback__)
        yield f"{describe(one)}\n"
        for inner in one.exceptions if isinstance(one, BaseExceptionGroup) else ():
            yield from _stack(inner)


def _message(record: logging.LogRecord) -> str:
    is_harmless = f"{record.name}.".startswith(tuple(f"{name}." for name in _HARMLESS))
    request = getattr(record, "request", None)

    def shown(value: object) -> object:
        if isinstance(value, BaseException):
            return describe(value)
        if request and value == getattr(request, "path", ""):
            # A sign-in link's secret is in its path.
            return f"/{request.resolver_match.route}" if request.resolver_match else WITHHELD
        return value if is_harmless or isinstance(value, int | float) else WITHHELD

    if record.name == "django.request" and request:
        return f"Answered {getattr(record, 'status_code', '')} at {shown(request.path)}"
    if not record.args:
        # A library may have put values in it already.
        return str(record.msg) if is_harmless else f"{WITHHELD} from {record.pathname}:{record.lineno}"
    if isinstance(record.args, Mapping):
        return str(record.msg) % {name: shown(value) for name, value in record.args.items()}
    return str(record.msg) % tuple(map(shown, record.args))
