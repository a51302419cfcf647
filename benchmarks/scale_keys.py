"""From a key in the review queue to the next item painted, in Chromium: python -m benchmarks.scale_keys FOLDER"""

import shutil
from functools import partial

from playwright.sync_api import Page, sync_playwright

from benchmarks.seeding import arguments, copies, notes_of, signed_in
from benchmarks.timing import Comparison, Lap
from tests.fake_model import FakeModel
from tests.scripted import Extractor

KEYS = {"a": "approve", "u": "undo", "j": "next", "k": "previous"}
# From the key's event to the frame after the next item is in the page.
STOPWATCH = """() => {
  window.lap = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    const stop = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    new MutationObserver(stop).observe(document.getElementById("queue"), { childList: true });
  }, { once: true, capture: true }));
}"""


def press(page: Page, key: str) -> Lap:
    page.bring_to_front()
    page.wait_for_timeout(300)
    page.evaluate(STOPWATCH)
    page.keyboard.press(key)
    return Lap(page.evaluate("window.lap") / 1000)


def main() -> None:
    options, comparison = arguments(__doc__).parse_args(), Comparison(rounds=4)
    with FakeModel(Extractor()) as model, copies(options, model) as servers, sync_playwright() as playwright:
        browser, pages = playwright.chromium.launch(executable_path=shutil.which("chromium")), []
        for server in servers:
            client, paths = signed_in(server.start()), notes_of(server)["pages"]
            # This waits for the search index to be filled.
            client.get(paths["knowledge, searched"]).raise_for_status()
            pages.append(page := browser.new_page())
            page.context.add_cookies(
                [{"name": name, "value": value, "url": server.url} for name, value in client.cookies.items()]
            )
            page.goto(f"{client.base_url}{paths['queue, by goal and source']}")
        for key, meaning in KEYS.items():
            comparison.time(f"key {key}, {meaning}", *(partial(press, page, key) for page in pages))


if __name__ == "__main__":
    main()
