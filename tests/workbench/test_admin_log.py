import json

from django.core.files.uploadedfile import SimpleUploadedFile

from workbench.views.audit import ID


def test_the_log_gives_titles_and_names_and_no_private_words(admin, teammate):
    admin.page(f"conversations/{teammate.say('The quokka account is late.')}")
    item = admin.publish("Deploy often.", "Small releases")
    admin.decide(admin.nominate(item, "commons"))
    admin.open(f"knowledge/{item}").press("Withdraw")
    admin.post(f"items/{admin.write('Mind the numbat.', 'Numbat')}/purge")
    admin.patch("policies/team", {"stale_after_days": 9})
    admin.open("settings/keys").press("Rotate")
    log = admin.open("settings/log").text
    for words in (
        "teammate's conversation of",
        "Small releases",
        "purged item (no longer stored)",
        "stale after days 9",
        "A key of",
    ):
        assert words in log
    assert not ID.search(log) and "quokka" not in log and "Numbat" not in log and "did:" not in log


def test_uploading_a_purged_conversation_says_that_it_was_purged(admin):
    chat = json.dumps([{"role": "user", "content": "Use pnpm."}, {"role": "assistant", "content": "Yes."}])

    def upload():
        return admin.open("sources/upload").press("Upload", files=SimpleUploadedFile("a.json", chat.encode()))

    assert upload().response.redirect_chain
    admin.post(f"conversations/{admin.list('conversations')[0]['id']}/purge")
    said = upload().text
    assert "1 conversation in it was purged here" in said and "no message text" not in said
