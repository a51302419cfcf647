"""Times `gleanwell knowledge pull` and `find` as commands, against a stand-in for the server.

python -m benchmarks.mirror [ITEMS]
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from core.embeddings import embed
from tests.mirror.snapshots import Snapshots


def main(items: int) -> None:
    embed(["Fetches the model, so that find goes by meaning."])
    with Snapshots() as server, tempfile.TemporaryDirectory() as scratch:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for number in range(items):
            content = f"Restart service-{number} after changing its queue, because it reads settings once."
            server.approve(str(number), f"Restart service-{number}", content)
        url = f"http://127.0.0.1:{server.server_port}"
        environment = os.environ | {"GLEANWELL_URL": url, "GLEANWELL_TOKEN": "any", "GLEANWELL_HOME": scratch}
        for label, *arguments in (
            ("first pull", "pull"),
            ("pull with nothing changed", "pull"),
            ("first find", "find", "service-7"),
            ("later find", "find", "service-7"),
        ):
            command = [str(Path(sys.executable).with_name("gleanwell")), "knowledge", *arguments]
            started = time.perf_counter()
            subprocess.run(command, cwd=scratch, env=environment, check=True, capture_output=True)
            print(f"{label}: {time.perf_counter() - started:.2f} s")
        print("replies:", server.statuses)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
