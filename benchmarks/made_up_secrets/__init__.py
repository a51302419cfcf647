"""Secrets as people and tools paste them, and text that looks like them. Each line of a table is one case.

«…» marks a secret. ⟨A32⟩ is 32 characters drawn from alphabet A, ⟨uuid⟩ a UUID and ⟨base64 …⟩ encoded text.
⟨⟩ is nothing: it keeps scanners from reporting these files. ⏎, ␍, ⇥ and ␛ are control characters.
"""

import base64
import random
import re
import string
from dataclasses import dataclass
from pathlib import Path

_ALPHANUMERIC = string.ascii_letters + string.digits
_ALPHABETS = {
    "A": _ALPHANUMERIC,
    "B": _ALPHANUMERIC + "+/",
    "W": _ALPHANUMERIC + "-_",
    "U": string.ascii_uppercase + string.digits,
    "L": string.ascii_lowercase + string.digits,
    "Z": string.ascii_uppercase + "234567",
    "H": "0123456789abcdef",
    "D": string.digits,
}
_SECRET = re.compile("«(.*?)»", re.DOTALL)


@dataclass(frozen=True)
class Case:
    marked: str

    @property
    def text(self) -> str:
        return _SECRET.sub(r"\1", self.marked)

    @property
    def redacted(self) -> str:
        return _SECRET.sub("[REDACTED]", self.marked)

    def leaks_into(self, output: str) -> bool:
        """Five characters of a secret in a row are a leak."""
        pieces = (
            secret[start : start + 5]
            for secret in _SECRET.findall(self.marked)
            for start in range(max(1, len(secret) - 4))
        )
        return any(piece in output and piece not in self.redacted for piece in pieces)


def cases(table: str, seed: int = 0) -> list[Case]:
    """The table is `caught`, `missed` or `lookalikes`."""
    lines = (Path(__file__).parent / f"{table}.txt").read_text(encoding="utf-8").splitlines()
    return [Case(_filled(line, random.Random(f"{seed}{line}"))) for line in lines]


def _filled(line: str, chance: random.Random) -> str:
    line = line.replace("⟨⟩", "").replace("⟨uuid⟩", "⟨H8⟩-⟨H4⟩-⟨H4⟩-⟨H4⟩-⟨H12⟩")
    line = line.translate(str.maketrans("⏎␍⇥␛", "\n\r\t\x1b"))
    line = re.sub(
        r"⟨([A-Z])(\d+)⟩", lambda part: "".join(chance.choices(_ALPHABETS[part[1]], k=int(part[2]))), line
    )
    return re.sub(r"(?s)⟨base64 (.*?)⟩", lambda part: base64.b64encode(part[1].encode()).decode(), line)
