"""The real settings, on a scratch data folder and with no model of the developer's."""

import atexit
import os
import re
import shutil
import tempfile

os.environ["GLEANWELL_HOME"] = tempfile.mkdtemp(prefix="gleanwell-test-")
atexit.register(shutil.rmtree, os.environ["GLEANWELL_HOME"], ignore_errors=True)
for name in list(os.environ):
    if re.match("GLEANWELL_(URL|TOKEN|PUBLIC_URL|LLM_|IDLE_|OIDC_|PASSWORD_|METRICS_|LOG_)", name):
        del os.environ[name]

os.environ["GLEANWELL_EMBEDDING_MODEL"] = "small"

from gleanwell.settings import *  # noqa: E402, F403
from gleanwell.settings import DATABASES, HOME  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as threads lock an in-memory database differently.
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}
