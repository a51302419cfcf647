def test_a_new_project_has_no_goals_and_extraction_off(admin):
    assert admin.list("goals") == [] and admin.get("settings")["auto_extract"] is False


def test_sending_a_goal_again_gives_the_same_one(admin):
    body = {"name": "Rules", "instruction": "Keep rules."}
    goal = admin.post("goals", body, 201)
    assert (goal["status"], goal["model"]) == ("active", "default")
    assert admin.post("goals", body, 200)["id"] == goal["id"]
    assert admin.post("goals", {**body, "instruction": "Other."}, 409)["code"] == "name_taken"


def test_only_a_change_to_what_it_reads_makes_a_version(admin):
    path = f"goals/{admin.add_goal()}"
    assert admin.patch(path, {"name": "Renamed", "status": "paused"})["version"] == 1
    assert admin.patch(path, {"instruction": "Keep more."})["version"] == 2
    assert admin.patch(path, {"instruction": "Keep more."})["version"] == 2


def test_archiving_is_for_good_and_frees_the_name(admin):
    path = f"goals/{admin.add_goal()}"
    admin.patch(path, {"status": "archived"})
    assert admin.patch(path, {"status": "active"}, 409)["code"] == "goal_archived"
    assert f"goals/{admin.add_goal()}" != path


def test_a_goal_names_a_configured_model(admin):
    refusal = admin.post("goals", {"name": "A", "instruction": "B", "model": "gpt-typo"}, 400)
    assert refusal["code"] == "unknown_model" and "default, embedded" in refusal["detail"]


def test_goals_are_managed_by_reviewers_of_their_own_project(admin, teammate, outsider):
    path = f"goals/{admin.add_goal()}"
    teammate.patch(path, {"status": "paused"}, 403)
    outsider.patch(path, {"status": "paused"}, 404)
    teammate.patch("settings", {"auto_extract": True}, 403)
