import uuid

from tests.knowledge import served, trust

QUOTE = {"quote": "No, use pnpm.", "speaker": "human", "said_at": "2026-05-01T10:00:00Z"}
PUSH = {"local_id": str(uuid.uuid4()), "title": "Packages", "content": "Use pnpm.", "quotes": [QUOTE]}


def test_pushing_again_changes_nothing_even_after_a_reviewers_edit(admin, teammate):
    admin.patch("policies/team", {"mode": "automatic"})
    item = teammate.post("pushes", PUSH, 201)["item_id"]
    assert teammate.post("pushes", PUSH, 200)["outcome"] == "unchanged"
    [promotion] = admin.queue()
    assert "Not checked against a conversation" in admin.page("review")
    admin.decide(promotion["id"], edit={"title": "Packages", "content": "Use pnpm 9."})
    teammate.post("pushes", PUSH, 200)
    assert admin.queue() == [] and admin.get(f"items/{item}")["evidence_count"] == 1
    assert teammate.post("pushes", PUSH | {"content": "Use bun."})["outcome"] == "revised"
    assert admin.queue()[0]["is_revision"] and served(admin) == ["Use pnpm 9."]


def test_the_same_lesson_from_another_laptop_corroborates(admin, teammate, reviewer, reader):
    item = teammate.post("pushes", PUSH)["item_id"]
    theirs = PUSH | {"local_id": str(uuid.uuid4()), "quotes": [QUOTE | {"quote": "pnpm, please."}]}
    for _ in range(2):
        assert reviewer.post("pushes", theirs, 200)["item_id"] == item
    assert len(admin.queue()) == trust(admin, item)["corroborations"] == 1
    reader.post("pushes", PUSH, 403)


def test_a_rejected_or_purged_push_stays_out(admin, teammate):
    item = teammate.post("pushes", PUSH)["item_id"]
    admin.decide(admin.queue()[0]["id"], "reject")
    assert teammate.post("pushes", PUSH)["status"] == "rejected" and admin.queue() == []
    admin.post(f"items/{item}/purge")
    assert teammate.post("pushes", PUSH, 409)["code"] == "purged"
