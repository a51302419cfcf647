import subprocess


def clone(folder, remote):
    folder.mkdir(parents=True)
    for command in (["init", "-q"], ["remote", "add", "origin", remote]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


def test_checkouts_are_bound_to_projects_by_their_remotes(server, tmp_path):
    laptop = {"GLEANWELL_HOME": tmp_path / "laptop"}
    for name in ("bound-one", "bound-two"):
        token = server.token(name)
        api = server.api(token)
        item = api.post("items", json={"title": name, "content": f"A rule of {name}."}).json()["id"]
        promotion = api.post(f"items/{item}/promotions", json={"tier": "team"}).json()["id"]
        api.post(f"promotions/{promotion}/verdicts", json={"verdict": "approve"}).raise_for_status()
        checkout = clone(tmp_path / name / "app", f"git@git.example:team/{name}.git")
        assert server.run("login", server.url, cwd=checkout, input=token, **laptop).returncode == 0
    assert (tmp_path / "laptop" / "logins.json").stat().st_mode & 0o777 == 0o600

    again = clone(tmp_path / "again" / "app", "https://someone:hunter2@git.example/Team/bound-one")
    assert server.run("knowledge", "pull", cwd=again, **laptop).returncode == 0
    assert "A rule of bound-one." in server.run("knowledge", "find", "bound-one", cwd=again, **laptop).stdout
    unbound = clone(tmp_path / "unbound" / "app", "https://git.example/team/other")
    assert "--project" in server.run("knowledge", "pull", cwd=unbound, **laptop).stderr

    server.run("logout", **laptop)
    assert "gleanwell login" in server.run("knowledge", "pull", cwd=again, **laptop).stderr


def test_a_wrong_token_is_not_stored(server, tmp_path):
    done = server.run("login", server.url, "--token", "gw_wrong", GLEANWELL_HOME=tmp_path)
    assert "unknown or was revoked" in done.stderr and not (tmp_path / "logins.json").exists()


def test_the_local_key_is_refused_unless_it_is_the_running_servers(server):
    assert server.api("gwl_guess").get("me").status_code == 401
