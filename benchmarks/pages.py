"""Each page's time in a small and a large project, and from a key to the next item: python -m benchmarks.pages FOLDER

Two real servers on SQLite answer in turn, so that whatever else the machine does slows both. FOLDER keeps their data.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx2
from playwright.sync_api import sync_playwright

from tests.real_server import Server

# Items, a tenth of them pending, and messages in the longest conversation.
SIZES = {"small": (100, 100), "large": (100_000, 5000)}
ROUNDS = 15
DECISIONS = 9
# From the key's event to the frame after the next item is in the page.
STOPWATCH = """() => {
  window.lap = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    const stop = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    new MutationObserver(stop).observe(document.getElementById("queue"), { childList: true });
  }, { once: true, capture: true }));
}"""


def main() -> None:
    with ExitStack() as stack:
        sites = [site(stack, Path(sys.argv[1]).resolve() / name, *size) for name, size in SIZES.items()]
        print(f"{'median ms':36}{'small':>8}{'large':>8}{'ratio':>7}")
        for name in sites[0][1]:
            laps = [[timed(client, pages[name]) for client, pages in sites] for _ in range(ROUNDS)]
            report(name, *zip(*laps, strict=True))
        for key, laps in key_to_next_item([client for client, _ in sites]).items():
            report(f"key {key} to the next item, in Chromium", *laps)


def site(stack: ExitStack, folder: Path, items: int, messages: int) -> tuple[httpx2.Client, dict[str, str]]:
    folder.mkdir(parents=True, exist_ok=True)
    server = Server(folder, GLEANWELL_EMBEDDING_MODEL="small")
    seed = [sys.executable, "-m", "benchmarks.pages_seed", str(items), str(messages)]
    seeded = json.loads(subprocess.run(seed, env=server.env, check=True, stdout=subprocess.PIPE).stdout)
    stack.callback(server.kill)
    cookies = {"gleanwell_session": seeded["session"]}
    client = httpx2.Client(
        base_url=f"{server.start().url}/p/benchmark/", cookies=cookies, trust_env=False, timeout=300
    )
    # This waits for the search index to be filled.
    timed(client, seeded["pages"]["knowledge, searched"])
    return client, seeded["pages"]


def timed(client: httpx2.Client, path: str) -> float:
    start = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def key_to_next_item(clients: list[httpx2.Client]) -> dict[str, list[list[float]]]:
    """Every approval is undone again, which leaves the data for the next run."""
    laps: dict[str, list[list[float]]] = {key: [[] for _ in clients] for key in "aujk"}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for number, client in enumerate(clients):
            page, session = browser.new_page(), client.cookies["gleanwell_session"]
            page.context.add_cookies(
                [{"name": "gleanwell_session", "value": session, "url": f"{client.base_url}"}]
            )
            page.goto(f"{client.base_url}review")
            for key in "a" * DECISIONS + "u" * DECISIONS + "j" * DECISIONS + "k" * DECISIONS:
                page.wait_for_timeout(500)
                page.evaluate(STOPWATCH)
                page.keyboard.press(key)
                laps[key][number].append(page.evaluate("window.lap"))
            page.close()
    return laps


def report(name: str, *laps: list[float]) -> None:
    small, large = map(statistics.median, laps)
    print(f"{name:36}{small:8.0f}{large:8.0f}{large / small:7.1f}", flush=True)


if __name__ == "__main__":
    main()
