"""A laptop's Gleanwell and a team's, used through their commands and HTTP."""

import os

import httpx2
import pytest

from tests.commons.servers import listed, operator, send, stored_bytes
from tests.real_server import eventually

RULE = "Always drain the zanzibar queue before a restart."
GENERAL = {"title": "Drain first", "content": "Drain a queue before restarting it."}


@pytest.mark.slow
def test_push_verify_follow_withdraw_and_purge(servers):
    laptop, team = servers
    mine, admin = operator(laptop), operator(team)
    send(admin, "commons", {"public": True}, "PATCH")
    login = {"GLEANWELL_URL": team.url, "GLEANWELL_TOKEN": team.token("default", "teammate", "reviewer")}

    def knowledge(*arguments, status=0, **options):
        done = laptop.run("knowledge", *arguments, **login, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    send(mine, "settings", {"auto_extract": True}, "PATCH")
    send(mine, "goals", {"name": "Rules", "instruction": "Keep rules."})
    said = [{"role": "user", "content": f"I am job hunting. {RULE}"}]
    conversation = send(mine, "conversations", {"external_id": "c", "messages": said})["id"]
    [local] = eventually(lambda: listed(mine, "items"))

    assert local["id"][:8] in knowledge("push") and "Choose items" in knowledge("push", "--yes", status=1)
    preview = knowledge("push", local["id"][:8], input="n\n")
    assert RULE in preview and "Nothing was sent" in preview and listed(admin, "items") == []
    assert "Proposed" in knowledge("push", local["id"][:8], input="y\n")
    assert "Already there" in knowledge("push", local["id"], "--yes")
    [promotion] = listed(admin, "promotions", status="pending")
    item = promotion["item_id"]
    assert listed(admin, "items")[0]["evidence_refs"][0]["quote"] == RULE
    assert listed(admin, "conversations") == [] and b"job hunting" not in stored_bytes(team)
    send(admin, f"promotions/{promotion['id']}/verdicts", {"verdict": "approve"})

    knowledge("pull", "--dir", "k")
    knowledge("export", "all.json")
    assert "1 item verified" in knowledge("verify", "all.json")
    assert "not pinned" in knowledge("verify", "all.json", status=1, GLEANWELL_HOME=laptop.folder / "other")
    [file] = (laptop.folder / "k").glob("always-*.md")
    file.write_text((text := file.read_text()).replace("Always", "Never"))
    assert file.name in knowledge("verify", "k", status=1)
    file.write_text(text)

    promotion = send(admin, f"items/{item}/promotions", {"tier": "commons"})
    send(admin, f"promotions/{promotion['id']}/verdicts", {"verdict": "approve", "edit": GENERAL})
    assert GENERAL["content"] in httpx2.get(f"{team.url}/commons", trust_env=False).text
    following = send(mine, "subscriptions", {"url": f"{team.url}/commons/feed"})["id"]
    [offered] = eventually(
        lambda: [one for one in listed(mine, "promotions") if one["title"] == GENERAL["title"]]
    )
    assert mine.get("snapshot").json()["items"] == []
    send(mine, f"promotions/{offered['id']}/verdicts", {"verdict": "approve"})
    assert len(mine.get("snapshot").json()["items"]) == 1
    send(admin, f"items/{item}/commons", method="DELETE")
    send(mine, f"subscriptions/{following}/readings")
    assert eventually(lambda: listed(mine, "requests"))[0]["item_id"] == offered["item_id"]

    assert os.environ.get("DATABASE_URL") or b"zanzibar" in stored_bytes(team)
    send(admin, f"items/{item}/purge")
    send(mine, f"conversations/{conversation}/purge")
    assert b"zanzibar" not in stored_bytes(team) + stored_bytes(laptop)
    knowledge("pull", "--dir", "k")
    assert not any(
        b"zanzibar" in path.read_bytes() for path in (laptop.folder / "k").rglob("*") if path.is_file()
    )
    team.kill(), laptop.kill()
    assert "0 items verified" in knowledge("verify", "--dir", "k")
