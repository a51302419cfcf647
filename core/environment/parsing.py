"""What a variable is, and the shapes that its value may have."""

import ipaddress
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import urlsplit

from core.errors import Invalid

T = TypeVar("T")


@dataclass(frozen=True)
class Variable(Generic[T]):
    name: str
    meaning: str
    # Raises ValueError with what the value must be.
    parse: Callable[[str], T]
    default: str = ""
    # For the reference, where `default` does not say it.
    otherwise: str = ""

    def read(self) -> T:
        """An empty value is no value. The error leaves the value out, as it may hold a password."""
        try:
            return self.parse(os.environ.get(self.name, "").strip() or self.default)
        except ValueError as error:
            raise Invalid(f"{self.name} must be {error}.", code="bad_setting") from None


def matching(pattern: str, wanted: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text and not re.fullmatch(pattern, text):
            raise ValueError(wanted)
        return text

    return parse


def one_of(*choices: str) -> Callable[[str], str]:
    return lambda text: matching("|".join(choices), " or ".join(choices))(text.lower())


def switch(text: str) -> bool:
    return matching("on|off|true|false|yes|no|1|0", "on or off")(text.lower()) in ("on", "true", "yes", "1")


def seconds(text: str) -> float:
    return float(matching(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", "a number of seconds")(text))


def threads(text: str) -> int:
    return int(matching("[1-9][0-9]{0,2}", "a whole number from 1 to 999")(text))


def count(text: str) -> int:
    return int(matching("[1-9][0-9]{0,8}", "a whole number above 0")(text))


def list_of(parse: Callable[[str], T]) -> Callable[[str], list[T]]:
    return lambda text: [parse(part) for part in text.replace(",", " ").split()]


def network(text: str) -> str:
    try:
        return str(ipaddress.ip_network(text, strict=False))
    except ValueError:
        raise ValueError("IP addresses or networks such as 10.0.0.0/8, separated by commas") from None


def origin(text: str) -> str:
    """As browsers write it in the Origin header."""
    shape = r"https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?/?"
    url = matching(shape, "an address such as https://gleanwell.example.com, with no path")(text.lower())
    return url.rstrip("/").removesuffix(":443" if url.startswith("https:") else ":80")


def issuer(text: str) -> str:
    # TLS is what vouches for the provider's answers.
    shape = r"(https://[\w.-]+|http://(localhost|127\.0\.0\.1))(:[0-9]{1,5})?(/\S*)?"
    return matching(shape, "an https:// address")(text).rstrip("/")


def database(text: str) -> str:
    wanted = "like postgres://user:password@host:5432/name, with any / ? # or [ in the password %-encoded"
    try:
        _ = urlsplit(text).port
    except ValueError:
        raise ValueError(wanted) from None
    return matching("(postgres|postgresql|psql|pgsql|sqlite)://.+", wanted)(text)


def membership(text: str) -> tuple[str, str]:
    from core.roles import Role  # It imports Django, which client commands must not.

    wanted = f"pairs such as acme:reader, separated by commas. The roles are {', '.join(Role.values)}"
    slug, role = matching(rf"[a-z0-9_-]+:({'|'.join(Role.values)})", wanted)(text).split(":")
    return slug, role


host = matching(r"\*|[\w.-]+|\[[0-9a-f:]+\]", "host names with no scheme or port, separated by commas")
domain = matching(r"\*|[A-Za-z0-9.-]+", "domains such as example.com, separated by commas")
broker = matching(
    r"(rediss?|redis\+socket|sentinel|amqps?|memory|sqla\+\w+)://.*",
    "like redis://host:6379/0, for Valkey too",
)
