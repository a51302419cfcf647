"""Resources, command history and tags: who sees them, and what they do to items."""

import json
from datetime import timedelta
from unittest.mock import ANY

import pytest
from django.apps import apps
from django.utils import timezone

from core import jobs
from core.actions.projects import remove_member
from memory.actions.deriving import derive_commands, schedule_deriving
from memory.models import Resource
from memory.tool_calls import call_in
from review.export.verifying import verify_export
from tests.knowledge import approved, endorse, trust
from tests.memory.agents import proposed, recorded, tool

PAGE = "https://docs.example/deploy"


def save(person, uri=PAGE, **fields):
    return person.post("resources", {"resources": [{"uri": uri, **fields}]})["results"][0]


def calling(*commands, name="Bash"):
    calls = [
        {"id": one, "type": "function", "function": {"name": name, "arguments": json.dumps({"command": one})}}
        for one in commands
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def answering(command, output):
    return {"role": "tool", "tool_call_id": command, "content": output}


def converse(person, *messages):
    body = {"external_id": "work", "messages": [{"role": "user", "content": "Go on."}, *messages]}
    conversation = person.post("conversations", body)["id"]
    derive_commands()
    return conversation


def holders(word):
    return [one.__name__ for one in apps.get_models() if word in str(list(one.objects.values_list()))]


def test_a_changed_hash_makes_items_suspect_once(admin, teammate):
    item = approved(teammate, admin, refs=[PAGE])
    assert [save(one, snapshot="one\r\n")["status"] for one in (teammate, admin, admin)] == [
        "new",
        "new",
        "unchanged",
    ]
    assert save(teammate, snapshot="one\n")["status"] != "changed" and not trust(admin, item)["suspect"]
    assert save(teammate, snapshot="two")["status"] == "changed" and trust(admin, item)["suspect"]
    endorse(admin, item)
    # One who is behind, and who then catches up, reports no further change.
    save(admin, snapshot="one\n"), save(admin, snapshot="two")
    assert not trust(admin, item)["suspect"]


def test_a_resource_is_overdue_after_its_age_limit(admin):
    resource = save(admin, snapshot="one")["id"]
    Resource.objects.update(checked_at=timezone.now() - timedelta(days=6))
    assert PAGE not in tool(admin, "list_stale")
    Resource.objects.update(checked_at=timezone.now() - timedelta(days=8))
    assert PAGE in tool(admin, "list_stale") and admin.list("resources")[0]["overdue"]
    admin.open(f"memory/resources/{resource}").press("Save", days="30")
    assert PAGE not in tool(admin, "list_stale")


@pytest.mark.parametrize(
    "uri", ["/etc/hosts", "../other/a", "a/../../b", "file:///a", "C:\\a", "~/a", "command: "]
)
def test_a_path_outside_the_repository_is_refused(admin, uri):
    assert save(admin, uri, snapshot="x")["status"] == "error" and not Resource.objects.exists()


def test_a_files_text_is_not_taken_from_an_agent_that_cannot_ask_git(admin):
    assert "only from a checkout" in tool(
        admin, "resources", save=[{"uri": ".env", "snapshot": "COLOUR=mauve"}]
    )
    assert not holders("mauve")


def test_snapshots_and_commands_are_private_until_approved_with_an_item(admin, teammate, reader):
    save(teammate, snapshot="mauve page")
    run, _ = recorded(teammate, "make mauve"), recorded(teammate, "make private")
    skill = proposed(teammate, "Deploy like so.", type="skill", refs=[PAGE], commands=[run])

    def seen_by(person):
        context = person.api.get(f"/api/v1/items/{skill}/context").content.decode()
        snapshots = [person.get(f"resources/{one['id']}") for one in person.list("resources")]
        return (
            context.count("mauve"),
            str(snapshots).count("mauve"),
            [one["command"] for one in person.list("commands")],
        )

    assert seen_by(admin) == seen_by(reader) == (0, 0, [])
    promotion = teammate.nominate(skill)
    assert seen_by(admin) == (2, 0, []) and seen_by(reader) == (0, 0, [])
    assert "make mauve" in admin.page(f"knowledge/{skill}")
    admin.decide(promotion)
    save(teammate, snapshot="mauve mauve, later"), recorded(teammate, "make later", skill=skill)
    assert seen_by(reader) == (2, 1, ["make mauve"])
    assert [step["command"] for step in reader.get(f"skills/{skill}")["steps"]] == ["make mauve"]
    assert "changed since this snapshot" in tool(reader, "resources", read=[PAGE])


def test_a_verdict_does_not_cover_a_command_attached_after_the_reviewer_looked(admin, teammate):
    skill = proposed(teammate, "Deploy like so.", type="skill")
    teammate.nominate(skill)
    [shown] = admin.queue()
    recorded(teammate, "make surprise", skill=skill)
    admin.decide(shown["id"], claim_id=shown["claim_id"], expect=409)


def test_a_rejected_revisions_command_stays_private(admin, teammate, reader):
    item = approved(teammate, admin)
    for verdict, commands in (("reject", [recorded(teammate, "make secret")]), ("approve", [])):
        tool(teammate, "revise", items=[{"id": item, "content": f"To {verdict}.", "commands": commands}])
        admin.decide(admin.queue()[0]["id"], verdict)
    assert reader.list("commands") == []


def test_commands_are_read_from_traces_and_found_by_a_question(admin, teammate, outsider):
    first = [
        calling("pytest tests/integration", "make lint"),
        answering("pytest tests/integration", "Exit code 0\n4 passed"),
    ]
    first += [
        answering("make lint", "Exit code 2\nE501"),
        calling("a.py", name="Edit"),
        answering("a.py", "ok"),
    ]
    converse(teammate, *first, calling("pytest tests/unit"))
    outcomes = {"pytest tests/integration": "success", "make lint": "failure", "pytest tests/unit": "unknown"}
    assert {one["command"]: one["outcome"] for one in teammate.list("commands")} == outcomes
    converse(
        teammate,
        *first,
        calling("pytest tests/unit"),
        answering("pytest tests/unit", "Exit code 0\n9 passed"),
    )
    found = teammate.list("commands", q="what ran the integration tests?")
    assert [(one["command"], one["output"]) for one in found] == [
        ("pytest tests/integration", "Exit code 0\n4 passed"),
        ("pytest tests/unit", "Exit code 0\n9 passed"),
    ]
    assert admin.list("commands") == outsider.list("commands") == []
    assert "make lint" in teammate.page("memory/commands?outcome=failure")
    admin.call("delete", f"commands/{found[0]['id']}", expect=404)


def test_results_that_cannot_be_paired_give_no_outcome(admin):
    converse(
        admin,
        calling("true", "false"),
        answering("false", "Exit code 1"),
        {"role": "assistant", "content": "Hm."},
    )
    assert {one["outcome"] for one in admin.list("commands")} == {"unknown"}


def test_the_sweep_waits_for_a_lull(admin):
    schedule_deriving()
    admin.post("conversations", {"external_id": "a", "messages": [calling("ls")]})
    for expected in (0, 1):
        schedule_deriving()
        jobs.work()
        assert len(admin.list("commands")) == expected


@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("Bash\ncommand: cat <<E\nname: x\nE\ndescription: Show", ("cat <<E\nname: x\nE", "", "Show")),
        ('shell\ncommand: ["bash", "-lc", "make test"]\nworkdir: /app', ("make test", "/app", "")),
        ("exec_command\ncmd: pwd\nmax_output_tokens: 9", ("pwd", "", "")),
        ("str_replace_editor\ncommand: view", None),
    ],
)
def test_each_agents_shell_tool_is_known(text, call):
    found = call_in(text)
    assert (found and tuple(vars(found).values())) == call


def test_purges_reach_commands_snapshots_and_units(admin):
    conversation = converse(admin, calling("echo zanzibar"), answering("echo zanzibar", "zanzibar"))
    assert "Command" in holders("zanzibar")
    admin.post(f"conversations/{conversation}/purge")
    assert not holders("zanzibar")
    save(admin, snapshot="zanzibar")
    skill = proposed(admin, "Go to zanzibar.", refs=[PAGE], commands=[recorded(admin, "cd zanzibar")])
    unit = {"domains": ["a"], "insight": {"summary": "zanzibar", "detail": "d", "action": "a"}}
    for item in (skill, admin.post("proposals", {"items": [unit]})["results"][0]["id"]):
        admin.post(f"items/{item}/purge")
    assert not holders("zanzibar")


def test_purging_a_former_member_takes_what_their_agent_recorded(admin, teammate):
    save(teammate, snapshot="zanzibar"), recorded(teammate, "cd zanzibar")
    tool(teammate, "tags", describe={"places": "zanzibar"})
    remove_member(admin.actor, teammate.actor.token.member_id)
    admin.post("former-members/teammate/purge", {"keep_approved": True})
    assert not holders("zanzibar")


def test_renaming_a_tag_merges_it_and_keeps_the_items_standing(admin, teammate, tmp_path):
    unit, other = (
        approved(teammate, admin, tag, tags=[tag], refs=["a.py"]) for tag in ("tests:unit", "testing")
    )
    own = teammate.write("Mine.", tags=["tests"])
    endorse(teammate, unit)
    admin.post("invalidations", {"uris": ["a.py"]})
    admin.post("tags/details", {"name": "tests:unit", "description": "Fast ones"})
    assert "Left for a reviewer: 1" in tool(admin, "tags", rename={"tests": "testing"})
    assert admin.post("tags/rename", {"name": "tests", "to": "testing"}) == {
        "changed": 1,
        "pending": 0,
        "left": 0,
    }
    assert admin.list("tags/details") == [
        {"name": "testing", "description": "", "approved": 2, "local": 0, "version": ANY},
        {"name": "testing:unit", "description": "Fast ones", "approved": 1, "local": 0, "version": ANY},
    ]
    assert (trust(admin, unit)["corroborations"], trust(admin, unit)["suspect"]) == (1, True)
    assert teammate.get(f"items/{own}")["tags"] == ["tests"] and admin.get(f"items/{other}")["tags"] == [
        "testing"
    ]
    (path := tmp_path / "export.json").write_text(json.dumps(admin.get("export")))
    assert not verify_export(path).faults


def test_renaming_a_tag_shares_no_quote_that_came_after_the_approval(admin, teammate, reader):
    item = approved(teammate, admin, "Use pnpm.", tags=["js"])
    quote = {"quote": "Pnpm, as I told legal.", "speaker": "human", "said_at": "2026-01-01T00:00:00Z"}
    teammate.post("pushes", {"local_id": item, "title": "A rule", "content": "Use pnpm.", "quotes": [quote]})
    assert admin.post("tags/rename", {"name": "js", "to": "node"})["changed"] == 1
    shown = reader.get(f"items/{item}")
    assert (shown["evidence_count"], shown["evidence_refs"]) == (1, [])


def test_an_agents_description_is_its_owners_and_pruning_keeps_used_tags(admin, teammate):
    approved(teammate, admin, tags=["used"])
    tool(teammate, "tags", describe={"used": "Mauve", "unused": "Gone"})
    assert "used (1) Mauve" in tool(teammate, "tags") and "Mauve" not in tool(admin, "tags")
    assert "Pruned: unused." in teammate.page("memory/tags", {"prune": ""})
    assert [one["name"] for one in teammate.list("tags/details")] == ["used"]


def test_the_pages_show_text_as_text(admin, reader):
    markup = "<img src=x>"
    resource = save(admin, f"command:echo {markup}", snapshot=markup, description=markup)["id"]
    (
        proposed(admin, markup, tags=[markup]),
        proposed(admin, f"{markup}.!", type="skill", commands=[recorded(admin, markup)]),
    )
    for path in ("", "/skills", "/resources", f"/resources/{resource}", "/commands", "/tags"):
        page = admin.page(f"memory{path}")
        assert "&lt;img src=x&gt;" in page and markup not in page
        assert "img src=x" not in reader.page(f"memory{path}", expect=404 if resource in path else 200)
