"""The browser's half of what every form shares."""

import pytest
from playwright.sync_api import expect

from core.models import Token


@pytest.mark.slow
def test_a_form_survives_a_double_click_reload_back_and_a_new_session(browse, admin):
    page, posts = browse(admin, "settings/tokens"), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.get_by_label("What it is for").fill("laptop")
    page.get_by_role("button", name="Create token").dblclick(delay=30)
    expect(page.locator("[data-secret]")).to_contain_text("gw_")
    page.get_by_role("link", name="Members").click()
    page.go_back()
    assert "gw_" not in page.content() and len(posts) == Token.objects.filter(name="laptop").count() == 1

    # A refusal is shown at its page's address, so reloading sends nothing.
    page = browse(admin, "settings/members")
    page.get_by_label("Role of owner").select_option("reader")
    page.get_by_role("button", name="Change").click()
    expect(page.get_by_role("alert")).to_be_focused()
    page.reload()
    assert page.url.endswith("/settings/members") and len(posts) == 2

    # Back after a search gives the page, and a search that works takes away the error of one that failed.
    page = browse(admin, "knowledge")
    page.route("**/knowledge?*", lambda route: route.abort(), times=1)
    page.get_by_role("searchbox").press_sequentially("p")
    expect(page.locator("#toasts .error")).to_be_visible()
    page.keyboard.type("npm")
    expect(page.locator("#toasts .error")).to_have_count(0)
    page.get_by_role("link", name="Packs").click()
    page.go_back()
    expect(page.locator(".sidebar")).to_be_visible()

    page = browse(admin, "knowledge/new")
    page.get_by_label("Title").fill("Use pnpm")
    page.get_by_label("Content").fill("Always use pnpm here.")
    page.context.clear_cookies()
    page.get_by_role("button", name="Save").click()
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Sign in from a new tab").click()
    user = admin.actor.user
    user.set_password("a long enough phrase")
    user.save()
    opened.value.get_by_label("Username").fill("Owner")
    opened.value.get_by_label("Password").fill("a long enough phrase")
    opened.value.get_by_role("button", name="Sign in").click()
    expect(opened.value.locator(".sidebar")).to_be_visible()
    page.get_by_role("button", name="Send it again").click()
    expect(page.get_by_role("heading", name="Use pnpm")).to_be_visible()
