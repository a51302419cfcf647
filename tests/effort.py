"""GLEANWELL_TEST_EFFORT=20 makes the tests that generate their input try twenty times as much."""

import os

EFFORT = int(os.environ.get("GLEANWELL_TEST_EFFORT", 1))
