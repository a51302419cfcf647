"""Migrates a database that `filling.fill` once filled, prints its rows, and fails unless it still works."""

import json
from base64 import b64decode

from django.apps import apps
from django.conf import settings

from gleanwell.management import migrate, start_django
from tests.backup.places import PASSWORD, TOKEN


def contents():
    """By table, each row's exact values, with secrets unsealed. It shares no code with backups."""
    from core import vault

    def exactly(column, value):
        if isinstance(value, bytes | memoryview):
            return repr(vault.unseal(value) if value and column.startswith("sealed_") else bytes(value))
        return json.dumps(value, sort_keys=True, default=repr)

    return {
        model._meta.db_table: sorted(
            ({column: exactly(column, value) for column, value in row.items()} for row in rows), key=str
        )
        for model in apps.get_models(include_auto_created=True)
        for rows in [model._base_manager.values()]
    }


def check_signatures():
    from core import signing
    from core.models import Key
    from knowledge.models import SignedRecord
    from packs.trials.models import Task, Trial

    signed = {model: model._meta.model_name for model in apps.get_models() if issubclass(model, SignedRecord)}
    for model, context in (signed | {Trial: "trial_result", Task: "trial_output"}).items():
        records = model.objects.exclude(body={})
        assert records, context
        for record in records:
            message = signing.signed_bytes(context, record.body)
            signing.public_key(record.key.address).verify(message, b64decode(record.signature))
    signing.verify("succession", Key.objects.get(succession__isnull=False).succession)


def use():
    from django.contrib.auth import authenticate
    from django.test import Client

    from core.models import Key
    from memory.models import Bookmark
    from review.export.verifying import verify_export
    from traces.models import Message

    api, browser = Client(headers={"Authorization": f"Bearer {TOKEN}"}), Client()
    browser.force_login(authenticate(username="owner", password=PASSWORD))
    for page in ("overview", "review", "knowledge", "conversations", "goals", "packs", "settings"):
        assert browser.get(f"/p/acme/{page}", follow=True).status_code == 200, page
    assert api.get("/api/v1/search", {"q": "lock file"}).json()["results"][0]["title"].startswith("Use pnpm")
    (export := settings.HOME / "export.json").write_bytes(api.get("/api/v1/export").getvalue())
    assert not verify_export(export).faults

    keys = set(Key.objects.values_list("address", flat=True))
    item = api.post("/api/v1/items", {"title": "New", "content": "Written since."}, "application/json").json()
    assert item["claim"]["body"]["author"] in keys
    sent = {"external_id": "since", "messages": [{"role": "user", "content": "Said since."}]}
    assert api.post("/api/v1/conversations", sent, "application/json").status_code == 201
    assert Message.objects.get(text="Said since.").id > Bookmark.objects.get().message_id


if __name__ == "__main__":
    start_django()
    migrate()
    print(json.dumps(contents()))
    check_signatures()
    use()
