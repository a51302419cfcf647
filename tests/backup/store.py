"""Makes this release's stored database and backup: python -m tests.backup.store

Run it once for each release. Later releases must open what earlier ones stored.
"""

import gzip
import os
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from gleanwell.management import migrate, start_django
from tests.backup.places import SECRET_KEY, STORED
from tests.fake_model import FakeModel
from tests.scripted import Extractor


def main():
    with tempfile.TemporaryDirectory() as home, FakeModel(Extractor()) as model:
        os.environ.pop("DATABASE_URL", None)
        os.environ |= {
            "GLEANWELL_HOME": home,
            "GLEANWELL_SECRET_KEY": SECRET_KEY,
            "GLEANWELL_ALLOWED_HOSTS": "testserver",
            "GLEANWELL_EMBEDDING_MODEL": "small",
            "GLEANWELL_IDLE_SECONDS": "0",
            "GLEANWELL_LLM_BASE_URL": model.url,
            "GLEANWELL_LLM_MODEL": "scripted",
        }
        start_django()
        migrate()
        from tests.backup.filling import fill
        from tests.people import Person
        from workbench.backup.saving import back_up

        fill(Person("acme", "owner", "admin"), Person("acme", "teammate", "contributor"), model)
        release = version("gleanwell")
        tables = back_up(STORED / f"{release}.zip", overwrite=True).manifest.tables
        with closing(sqlite3.connect(Path(home, "gleanwell.sqlite3"))) as database:
            database.execute("VACUUM")
            (STORED / f"{release}.sqlite3.gz").write_bytes(gzip.compress(database.serialize(), mtime=0))
    print("Tables with no rows:", *(name for name, table in tables.items() if not table.rows))


if __name__ == "__main__":
    main()
