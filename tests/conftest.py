import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from core.embeddings.fetching import fetch
from core.embeddings.local import SMALL
from core.errors import Unavailable
from gleanwell.planner import describe_tables
from tests.checkouts import Checkout
from tests.fake_model import FakeModel
from tests.people import Person
from tests.real_server import Server
from tests.scripted import Extractor


@pytest.fixture(scope="session", autouse=True)
def embedding_model():
    """As `serve` does. Without it, search and merging go by keywords."""
    with suppress(Unavailable):
        fetch(SMALL)


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """As `serve` does, so that tests meet the same query plans."""
    with django_db_blocker.unblock():
        describe_tables()


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("GLEANWELL_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("No sample data: set GLEANWELL_TEST_DATA")
    return folder


@pytest.fixture
def admin(db):
    """The project's only member, until a test asks for one of the next three."""
    return Person("acme", "owner", "admin")


@pytest.fixture
def reviewer(db):
    return Person("acme", "reviewer", "reviewer")


@pytest.fixture
def teammate(db):
    return Person("acme", "teammate", "contributor")


@pytest.fixture
def reader(db):
    return Person("acme", "reader", "reader")


@pytest.fixture
def outsider(db):
    return Person("elsewhere", "outsider", "admin")


@pytest.fixture
def model(settings):
    """The default model, for code that runs in the test's own process."""
    with FakeModel(Extractor()) as fake:
        settings.LLM_BASE_URL, settings.LLM_API_KEY, settings.LLM_MODEL = fake.url, "test-key", "scripted"
        settings.IDLE_SECONDS = 0
        yield fake


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real `gleanwell serve`, shared by the tests. Each should use a project of its own."""
    with FakeModel(Extractor()) as fake, Server(tmp_path_factory.mktemp("server"), fake) as running:
        yield running.start()


@pytest.fixture
def checkout(server, tmp_path, monkeypatch, capsys):
    return Checkout(server, tmp_path, monkeypatch, capsys)


@pytest.fixture
def page():
    """A page in the system's Chromium. A console error fails the test."""
    executable = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not executable:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page = browser.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda note: note.type == "error" and errors.append(note.text))
        yield page
        browser.close()
    # Chromium logs every failed request, the expected ones too, and so does htmx.
    expected = ("Failed to load resource", "htmx:afterRequest", "htmx:sendError", "Response Status Error")
    assert [error for error in errors if not error.startswith(expected)] == []
