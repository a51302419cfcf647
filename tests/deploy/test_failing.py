"""What the doctor, the log and the pages say when something is wrong."""

import json
import logging
import os
import subprocess
import time

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction

from core import identities
from core.actions.accounts import ensure_administrator
from core.embedded import state as embedded
from core.errors import Conflict
from core.models import Job, Total
from core.monitoring import logs, meters, pulses
from extraction.models import Run
from gleanwell.monitoring.doctor import models, processes, storage
from tests.fake_model import Answer
from tests.people import settle
from tests.real_server import COMMAND, free_port

KEY = "hush-hush-key"


def run(*command, **variables):
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_the_doctor_goes_on_when_the_database_and_the_broker_are_down(model, tmp_path):
    closed = f"127.0.0.1:{free_port()}"
    done = run(
        *[COMMAND, "doctor"],
        DATABASE_URL=f"postgres://user:{KEY}@{closed}/name",
        CELERY_BROKER_URL=f"redis://:{KEY}@{closed}/0",
        GLEANWELL_LLM_BASE_URL=model.url,
        GLEANWELL_LLM_MODEL="scripted",
    )
    statuses = {line.split()[1]: line.split()[0] for line in done.stdout.splitlines() if line[0] != " "}
    assert [statuses[name] for name in ("database", "broker", "worker", "model")] == [
        "failed",
        "failed",
        "skipped",
        "ok",
    ]
    assert done.returncode == 1 and "Start PostgreSQL" in done.stdout and KEY not in done.stdout + done.stderr


def test_the_doctor_reports_a_bad_setting():
    report = json.loads(run(COMMAND, "doctor", "--json", GLEANWELL_IDLE_SECONDS="soon").stdout)
    assert not report["ok"] and "GLEANWELL_IDLE_SECONDS" in report["checks"][0]["detail"]


def test_the_doctor_does_not_trust_a_heartbeat_alone(db, monkeypatch):
    monkeypatch.setattr(processes, "ROUND_TRIP_SECONDS", 0.1)
    pulses.beat("worker")
    assert (processes.alive("worker").status, processes.round_trip().status) == ("ok", "failed")
    assert not Job.objects.exists()


def test_the_doctor_does_not_fail_an_embedded_model_that_is_at_work(db, model, settings, monkeypatch):
    monkeypatch.setattr("core.llm.chat.TEST_SECONDS", 0.1)
    model.respond = lambda request: time.sleep(0.5) or {"ok": True}
    assert models.chat("default").status == "failed"
    settings.LLM_BASE_URL = ""
    monkeypatch.setattr(embedded, "status", lambda: embedded.Status("ready", "", base_url=model.url))
    assert models.chat("default").status == "warning"


def test_the_doctor_finds_a_process_with_another_key(db, settings):
    pulses.beat("worker")
    settings.SECRET_KEY = "another" * 9
    assert "worker@" in storage.keys().detail


@pytest.fixture
def saved_model(admin, model):
    admin.browser.force_login(ensure_administrator())
    admin.page("settings/models", {"name": "big", "base_url": model.url, "model": "m", "api_key": KEY})
    return admin.start_extracting(model="big")


def test_a_models_key_is_never_shown_again_even_when_its_endpoint_repeats_it(
    saved_model, admin, model, caplog
):
    model.respond = lambda request: Answer(f"Refused {request['headers']['authorization']}", status=401)
    admin.say("Always use pnpm here.")
    settle()
    refused = {"base_url": model.url, "model": "m", "api_key": KEY}
    shown = [
        admin.page("settings/models/big", {}),
        admin.page("settings/models", refused | {"name": "embedded"}),
        admin.page("settings/search", refused),
        *map(admin.page, ["settings/log", "overview", f"goals/{saved_model}"]),
        *map(admin.get, ["goals", "runs", "export"]),
        models.chat("big"),
        caplog.text,
        [list(table.objects.values()) for table in apps.get_models()],
    ]
    assert "Refused Bearer [key]" in shown[0] and "Refused Bearer [key]" in shown[2]
    assert KEY not in str(shown)


def test_with_another_secret_key_work_waits_until_the_secrets_are_sealed_again(
    saved_model, admin, model, settings
):
    admin.write("Use pnpm.")
    old, settings.SECRET_KEY = settings.SECRET_KEY, "another" * 9
    identities._unsealed.cache_clear()  # As a restart would.
    admin.say("Always deploy from main.")
    settle()
    assert Run.objects.values_list("status", "code").get() == ("waiting", "wrong_secret_key")
    assert admin.post("items", {"title": "A", "content": "Use uv."}, expect=503)["code"] == "wrong_secret_key"
    assert storage.keys().status == "failed"
    with pytest.raises(Conflict, match="Neither key"):
        call_command("reseal")
    settings.SECRET_KEY_FALLBACKS = [old]
    assert storage.keys().status == "warning"
    call_command("reseal")
    settings.SECRET_KEY_FALLBACKS = []
    admin.patch("settings", {"auto_extract": True})
    settle()
    assert (Run.objects.get().status, storage.keys().status) == ("produced", "ok")
    assert model.requests[0]["headers"]["authorization"] == f"Bearer {KEY}"


def test_counts_that_could_not_be_saved_are_handed_in_later_and_once(db):
    meters.RUNS.labels("made up").inc(3)
    with pytest.raises(DatabaseError), meters.handing_in() as save, transaction.atomic():
        save()
        raise DatabaseError
    pulses.beat("worker")
    pulses.beat("worker")
    assert Total.objects.get(series__contains="made up").value == 3


@pytest.mark.parametrize("as_json", [True, False])
def test_a_log_line_shows_where_it_failed_and_none_of_the_values(db, caplog, as_json):
    word = "kum" + "quat"
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"SELECT {word}")
    except DatabaseError as error:
        logging.getLogger("core.jobs").exception("Failed: %s", error)
    group = ExceptionGroup(word, [KeyError(word)])
    logging.getLogger("library").warning(f"Bad input {word}", exc_info=group)
    logging.getLogger("library").warning("Try %(try)d with %(input)r", {"try": 2, "input": word})

    def written(with_messages):
        return [
            logs.Formatter(as_json=as_json, with_messages=with_messages).format(one) for one in caplog.records
        ]

    first, second, third = written(False)
    assert "test_failing.py" in first and "KeyError" in second and "Try 2 with" in third
    assert word not in first + second + third and all(word in line for line in written(True))
    assert json.loads(first)["level"] == "error" if as_json else " ERROR core.jobs: Failed" in first
