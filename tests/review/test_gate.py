from knowledge.models import Claim


def approved(person, content="Use pnpm.", by=None):
    item = person.write(content)
    (by or person).decide(person.nominate(item))
    return item


def served(person):
    return [item["content"] for item in person.get("snapshot")["items"]]


def test_an_item_is_served_only_after_approval(admin):
    item = admin.post("items", {"title": "Packages", "content": "Use pnpm.", "tags": ["JS", "js"]}, 201)
    assert (item["tier"], item["tags"], served(admin)) == ("local", ["js"], [])
    promotion = admin.post(f"items/{item['id']}/promotions", {"tier": "team"}, 201)
    assert admin.post(f"items/{item['id']}/promotions", {"tier": "team"}, 200) == promotion
    assert admin.list("search", q="pnpm") == []
    assert admin.decide(promotion["id"])["status"] == "accepted"
    assert served(admin) == ["Use pnpm."] and admin.list("search", q="pnpm")[0]["tier"] == "team"
    assert admin.decide(promotion["id"], "reject", expect=409)["code"] == "already_decided"


def test_writing_an_item_twice_makes_one(admin):
    assert admin.write("Use pnpm.") == admin.write("Use pnpm.")


def test_a_tier_cannot_be_set_or_skipped(admin):
    item = admin.write("Use pnpm.", tier="team")
    admin.patch(f"items/{item}", {"tier": "team"})
    assert admin.post(f"items/{item}/promotions", {"tier": "commons"}, 400)["code"] == "wrong_tier"
    assert admin.get(f"items/{item}")["tier"] == "local"


def test_nobody_decides_on_their_own_words_while_another_could(admin, reviewer, teammate):
    promotion = admin.nominate(admin.write("Use pnpm."))
    assert admin.decide(promotion, expect=403)["code"] == "own_claim"
    teammate.decide(teammate.nominate(teammate.write("Use tabs.")), expect=403)
    reviewer.decide(promotion)


def test_edit_and_approve_serves_the_edit_and_keeps_the_original(admin):
    item = admin.write("Use pnmp.")
    admin.decide(admin.nominate(item), edit={"title": "Packages", "content": "Use pnpm."})
    assert served(admin) == ["Use pnpm."]
    assert sorted(Claim.objects.filter(item=item).values_list("content", flat=True)) == [
        "Use pnmp.",
        "Use pnpm.",
    ]


def test_a_verdict_binds_to_the_wording_that_was_shown(teammate, reviewer):
    item = teammate.write("Use pnpm.")
    teammate.nominate(item)
    [seen] = reviewer.queue()
    teammate.patch(f"items/{item}", {"content": "Use npm."})
    assert reviewer.decide(seen["id"], claim_id=seen["claim_id"], expect=409)["code"] == "wording_changed"


def test_approved_words_are_served_until_a_revision_is_decided(teammate, reviewer):
    item = approved(teammate, by=reviewer)
    assert teammate.patch(f"items/{item}", {"content": "Use npm."})["content"] == "Use pnpm."
    reviewer.decide(reviewer.queue()[0]["id"], "reject")
    assert served(reviewer) == ["Use pnpm."]
    teammate.patch(f"items/{item}", {"content": "Use pnpm 9."})
    reviewer.decide(reviewer.queue()[0]["id"])
    assert served(reviewer) == ["Use pnpm 9."]


def test_archiving_withdraws_an_item_and_restoring_returns_it(teammate, reviewer):
    item = approved(teammate, by=reviewer)
    teammate.patch(f"items/{item}", {"status": "archived"}, 403)
    reviewer.patch(f"items/{item}", {"status": "archived"})
    assert served(reviewer) == reviewer.list("search", q="pnpm") == []
    reviewer.patch(f"items/{item}", {"status": "active"})
    assert served(reviewer) == ["Use pnpm."]


def test_an_archived_item_leaves_the_queue(admin):
    item = admin.write("Use pnpm.")
    promotion = admin.nominate(item)
    admin.patch(f"items/{item}", {"status": "archived"})
    admin.decide(promotion, expect=409)


def test_secrets_in_what_people_write_are_redacted(admin):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    assert secret not in str(admin.get(f"items/{admin.write(f'Use {secret}', title=secret)}"))


def test_lists_page_without_gaps_or_repeats(admin):
    promotions = [admin.nominate(admin.write(f"Rule {number}.")) for number in range(7)]
    page, seen = admin.get("promotions", status="pending", limit=3), []
    while page["next"]:
        seen += page["results"]
        page = admin.api.get(page["next"]).json()
    assert [promotion["id"] for promotion in seen + page["results"]] == promotions
