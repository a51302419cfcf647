from tests.knowledge import served, trust


def test_the_keyboard_reconfirms_and_archives(admin, browse):
    kept, _ = admin.publish("Use pnpm.", "Packages"), admin.publish("Deploy at noon.", "Deploys")
    page = browse(admin, "maintenance")
    for key, done in (("c", "Confirmed."), ("r", "Nothing is due")):
        page.keyboard.press("j")
        page.keyboard.press(key)
        page.get_by_text(done).wait_for()
        page.wait_for_load_state()
    assert served(admin) == ["Use pnpm."] and trust(admin, kept)["corroborations"] == 1
