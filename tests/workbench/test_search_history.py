from playwright.sync_api import expect


def test_back_after_a_search_shows_the_whole_page_with_its_query(admin, browse):
    admin.publish("Use pnpm.", "Packages")
    admin.publish("Water the plants.", "Plants")
    page = browse(admin, "knowledge")
    page.get_by_role("searchbox").fill("pnpm")
    page.wait_for_url("**q=pnpm**")
    page.get_by_role("link", name="Packages").click()
    page.get_by_role("heading", name="Packages").wait_for()
    page.go_back()
    expect(page.get_by_role("heading", name="Knowledge")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("pnpm")
    expect(page.locator(".title-link")).to_have_text(["Packages"])
