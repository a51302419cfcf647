"""A person's checkout and their own project on the shared real server. Commands run in the test's process."""

import subprocess
import sys
import uuid
from types import SimpleNamespace

import pytest

from gleanwell.cli import main


class Checkout:
    def __init__(self, server, folder, monkeypatch, capsys):
        self.root, self.monkeypatch, self.capsys = folder / "checkout", monkeypatch, capsys
        self.project = f"p{uuid.uuid4().hex[:8]}"
        token = server.token(self.project)
        self.api = server.api(token)
        subprocess.run(["git", "init", "-q", self.root], check=True)
        monkeypatch.chdir(self.root)
        monkeypatch.setenv("GLEANWELL_HOME", str(folder / "home"))
        monkeypatch.setenv("GLEANWELL_URL", server.url)
        monkeypatch.setenv("GLEANWELL_TOKEN", token)

    def run(self, *arguments):
        self.monkeypatch.setattr(sys, "argv", ["gleanwell", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = self.capsys.readouterr()
        return SimpleNamespace(code=exit.value.code, out=out, err=err)

    def get(self, path, **query):
        return self.api.get(path, params=query).raise_for_status().json()["results"]

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def write(self, content, **fields):
        return self.post("items", **{"title": content[:40], "content": content, **fields})["id"]

    def approve(self, item_id):
        promotion = self.post(f"items/{item_id}/promotions", tier="team")
        self.post(f"promotions/{promotion['id']}/verdicts", verdict="approve")
        return item_id

    def publish(self, content, **fields):
        return self.approve(self.write(content, **fields))

    def withdraw(self, item_id):
        self.api.patch(f"items/{item_id}", json={"status": "archived"}).raise_for_status()
