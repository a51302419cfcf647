import pytest
from django.db import connection


@pytest.fixture
def browse(live_server, model, page, monkeypatch, settings):
    """Opens a page of the person's project in Chromium, served from the test's own process."""
    # Playwright keeps an event loop running, which Django would take for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    page.set_default_timeout(15_000)

    def open_page(person, path):
        name = settings.SESSION_COOKIE_NAME
        page.context.add_cookies(
            [{"name": name, "value": person.browser.cookies[name].value, "url": live_server.url}]
        )
        page.goto(f"{live_server.url}/p/{person.actor.project.slug}/{path}")
        return page

    yield open_page
    # Nothing may be polling while the database is emptied.
    page.goto("about:blank")
    # Under that loop Django opens a second connection, which its own clean-up never sees.
    connection.close()
