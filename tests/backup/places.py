"""Where a backup is made or restored: a data folder, with its own SQLite file or with a PostgreSQL database."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.real_server import COMMAND

STORED = Path(__file__).with_name("stored")
# What opens the stored databases, and nothing else.
SECRET_KEY = "the secret key of the stored test databases, which guards nothing"
TOKEN = "gw_of_the_stored_test_databases"
PASSWORD = "the owner's password"


class Place:
    def __init__(self, home, **environment):
        self.home, self.file = home, home / "gleanwell.sqlite3"
        inherited = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
        own = {
            "GLEANWELL_HOME": str(home),
            "GLEANWELL_SECRET_KEY": "",
            "GLEANWELL_ALLOWED_HOSTS": "testserver",
        }
        self.env = inherited | own | environment

    def run(self, *arguments, fails=False, **environment):
        """What the command printed."""
        return self._run([COMMAND, *map(str, arguments)], fails, environment)

    def examine(self):
        """Its rows, once it has shown that it works. That use adds rows, so back it up first."""
        return json.loads(self._run([sys.executable, "-m", "tests.backup.examining"], False, {}))

    def _run(self, command, fails, environment):
        done = subprocess.run(
            command, env=self.env | environment, cwd=STORED.parents[2], capture_output=True, text=True
        )
        assert done.returncode == int(fails), done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done.stderr if fails else done.stdout
