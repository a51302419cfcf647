"""`gleanwell doctor`. `examination` orders the checks, and each returns a Finding."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    remedy: str = ""
