"""A newcomer's path, on a real server and in a real browser."""

import os
import signal
import socket

import psutil
import pytest
from playwright.sync_api import expect

from tests.fake_model import FakeModel
from tests.real_server import Server, eventually
from tests.scripted import Extractor


@pytest.fixture
def fresh(tmp_path):
    with FakeModel(Extractor()) as fake, Server(tmp_path, fake) as server:
        yield server


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def read_the_item(page):
    """The queue refuses a decision that comes sooner than anyone could have read the item."""
    page.wait_for_timeout(300)


def test_from_the_sign_in_link_to_pulled_markdown(fresh, page, tmp_path):
    fresh.start("--demo")
    page.goto(fresh.sign_in_link)
    page.get_by_role("link", name="Review 2 items").click(timeout=60_000)
    page.get_by_role("link", name="Always use pnpm").click()
    page.wait_for_url("**/review/*")
    expect(page.locator("mark")).to_have_text("always use pnpm in this repo, never npm.")

    read_the_item(page)
    page.keyboard.press("e")
    page.get_by_label("Content").fill("Use pnpm, <b>never</b> npm.")
    page.route("**/verdict", lambda route: route.abort(), times=1)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("still here")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("Approved")

    read_the_item(page)
    page.keyboard.press("r")
    page.keyboard.type("already written down")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    page.get_by_role("link", name="Knowledge").click()
    expect(page.get_by_text("Use pnpm, <b>never</b> npm.")).to_be_visible()
    page.get_by_role("link", name="API").click()
    expect(page.get_by_role("button", name="GET /api/v1/").first).to_be_visible(timeout=60_000)

    assert fresh.run("knowledge", "pull").returncode == 0
    [path] = fresh.run("knowledge", "find", "pnpm", "--format", "paths").stdout.split()
    assert "Use pnpm, <b>never</b> npm." in (tmp_path / path).read_text()

    children = psutil.Process(fresh.process.pid).children(recursive=True)
    os.killpg(fresh.process.pid, signal.SIGINT)
    assert fresh.process.wait(20) == 0
    assert len(children) >= 3 and all(map(has_ended, children))
    assert "Traceback" not in fresh.log.read_text()


def test_a_taken_port_gets_advice(fresh):
    with socket.create_server(("127.0.0.1", fresh.port)):
        done = fresh.run("serve", "--port", fresh.port)
    assert done.returncode == 1 and f"--port {fresh.port + 1}" in done.stderr


@pytest.mark.slow
def test_the_children_do_not_outlive_a_killed_supervisor(fresh):
    supervisor = psutil.Process(fresh.start().process.pid)
    eventually(lambda: len(supervisor.children()) == 4)
    children = supervisor.children()
    supervisor.kill()
    eventually(lambda: all(map(has_ended, children)))
