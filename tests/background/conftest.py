from collections import deque

import pytest

from knowledge import vectors
from memory.actions import deriving
from workbench import timekeeping


@pytest.fixture(autouse=True)
def new_scheduler(monkeypatch):
    """Without what the sweeps remember from other tests, and without their wait for a lull."""
    monkeypatch.setattr(timekeeping, "_readings", deque())
    monkeypatch.setattr(vectors, "_complete", {})
    monkeypatch.setattr(deriving, "BUSY_SECONDS", 0)
