"""A data folder whose secret key or broker file is lost or damaged."""

import gzip

import pytest

from core import identities
from core.models import Key
from tests.backup.places import SECRET_KEY, STORED, Place
from tests.fake_model import FakeModel
from tests.real_server import Server, eventually
from tests.scripted import Extractor


@pytest.mark.slow
def test_a_database_is_not_given_a_new_secret_key(tmp_path):
    laptop, key = Place(tmp_path), tmp_path / "secret.key"
    laptop.file.write_bytes(gzip.decompress((STORED / "0.1.0.sqlite3.gz").read_bytes()))
    assert "Put it back" in laptop.run("link", fails=True) and not key.exists()
    key.write_text("\n")
    assert "Put it back" in laptop.run("link", fails=True)
    key.write_text(SECRET_KEY)
    assert "/sign-in/" in laptop.run("link")


def test_no_signing_key_is_made_under_the_wrong_secret_key(admin, outsider, settings):
    admin.write("Use pnpm.")
    right, settings.SECRET_KEY = settings.SECRET_KEY, "another" * 9
    identities._unsealed.cache_clear()
    assert (
        outsider.post("items", {"title": "A", "content": "Use uv."}, expect=503)["code"] == "wrong_secret_key"
    )
    assert not Key.objects.filter(project=outsider.actor.project)
    settings.SECRET_KEY = right
    outsider.write("Use uv.")


@pytest.mark.team
def test_a_damaged_broker_file_is_made_again_at_the_start_and_while_running(tmp_path):
    with FakeModel(Extractor()) as model, Server(tmp_path, model) as server:
        api, broker = server.api(server.token("acme")), tmp_path / "home" / "broker.sqlite3"
        broker.write_bytes(bytes(20_000))
        server.start()
        api.patch("settings", json={"auto_extract": True})
        api.post("goals", json={"name": "Rules", "instruction": "Keep rules."})
        for number, damage in enumerate([None, bytes(20_000), b""], 1):
            if damage is not None:
                broker.write_bytes(damage)
            messages = [{"role": "user", "content": f"Always use port {number}."}]
            api.post("conversations", json={"external_id": str(number), "messages": messages})
            eventually(lambda wanted=number: len(api.get("items").json()["results"]) == wanted)
