import json


def test_an_approved_item_is_pulled_found_and_withdrawn(server, tmp_path):
    token = server.token("mirrored")
    folder = tmp_path / ".gleanwell" / "knowledge"

    def knowledge(*arguments):
        login = {"GLEANWELL_URL": server.url, "GLEANWELL_TOKEN": token}
        return server.run("knowledge", *arguments, cwd=tmp_path, **login)

    with server.api(token) as api:
        item = api.post("items", json={"title": "Region", "content": "Deploy to eu-west-1 only."}).json()
        api.post("items", json={"title": "Unreviewed", "content": "Deploy on Fridays."})
        promotion = api.post(f"items/{item['id']}/promotions", json={"tier": "team"}).json()
        api.post(f"promotions/{promotion['id']}/verdicts", json={"verdict": "approve"})
        assert "holds 1 item of mirrored" in knowledge("pull").stdout
        (hit,) = json.loads(knowledge("find", "eu-west-1", "--format", "json").stdout)
        assert (hit["id"], hit["content"]) == (item["id"], item["content"])
        assert hit["url"].startswith(server.url)
        api.patch(f"items/{item['id']}", json={"status": "archived"})
    assert "1 removed" in knowledge("pull").stdout
    assert [path.name for path in folder.glob("*.md")] == ["INDEX.md"]
