import os
import re
import subprocess
from pathlib import Path

import pytest

from core import environment
from core.errors import Invalid
from gleanwell.settings_reference import refreshed
from tests.real_server import COMMAND

ROOT = Path(__file__).parents[2]
# What the server's processes tell each other or a library, and what the system itself defines.
NOT_FOR_USERS = {"GLEANWELL_SUPERVISED", "PATH", "HOME"}


def run(*arguments, **variables):
    return subprocess.run([COMMAND, *arguments], env=os.environ | variables, capture_output=True, text=True)


def test_the_reference_is_not_stale():
    page = (ROOT / "docs/configuration.md").read_text()
    assert page == refreshed(page), "Run `make docs`"


def test_every_variable_that_the_source_reads_is_declared():
    declared = {variable.name for section in environment.SECTIONS.values() for variable in section}
    packages = [
        path.parent for path in ROOT.glob("*/__init__.py") if path.parent.name not in ("tests", "benchmarks")
    ]
    source = "\n".join(file.read_text() for package in packages for file in package.rglob("*.py"))
    named = re.findall(
        r'(?:environ\.get\(|getenv\(|envvar=|_home\(|Variable\(\s*|"(?=GLEANWELL_\w+"))"?([A-Z_]+)"', source
    )
    assert set(named) - NOT_FOR_USERS == declared


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GLEANWELL_IDLE_SECONDS", "nan"),
        ("GLEANWELL_IDLE_SECONDS", "-1"),
        ("GLEANWELL_WORKER_THREADS", "0"),
        ("GLEANWELL_PUBLIC_URL", "gleanwell.example.com"),
        ("GLEANWELL_PUBLIC_URL", "https://example.com/gleanwell"),
        ("GLEANWELL_ALLOWED_HOSTS", "https://example.com"),
        ("GLEANWELL_TRUSTED_PROXIES", "nginx"),
        ("GLEANWELL_METRICS_TOKEN", "hush"),
        ("GLEANWELL_LLM_BASE_URL", "localhost:11434"),
        ("GLEANWELL_OIDC_ISSUER", "http://id.example.com"),
        ("GLEANWELL_OIDC_ISSUER", "https://id.example.com"),
        ("GLEANWELL_OIDC_JOIN", "acme:owner"),
        ("GLEANWELL_OIDC_JOIN", "acme:reader"),
        ("GLEANWELL_PASSWORD_SIGN_IN", "off"),
        ("DATABASE_URL", "postgres://user:hush/hush@host/name"),
        ("DATABASE_URL", "mysql://user:hush@host/name"),
        ("CELERY_BROKER_URL", "valkey://:hush@host"),
    ],
)
def test_a_bad_value_is_refused_by_name_and_not_repeated(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(Invalid, match=name) as refusal:
        environment.check()
    assert "hush" not in refusal.value.detail


def test_values_are_read_as_people_write_them(monkeypatch):
    monkeypatch.setenv("GLEANWELL_PUBLIC_URL", " HTTPS://Gleanwell.Example.com:443/\r")
    monkeypatch.setenv("GLEANWELL_TRUSTED_PROXIES", "10.0.0.5/8, ::1")
    monkeypatch.setenv("GLEANWELL_WORKER_THREADS", "")
    assert environment.PUBLIC_URL.read() == "https://gleanwell.example.com"
    assert environment.TRUSTED_PROXIES.read() == ["10.0.0.0/8", "::1/128"]
    assert environment.WORKER_THREADS.read() == 4


def test_a_command_reports_a_bad_value_in_one_line():
    done = run("manage", "check", GLEANWELL_WORKER_THREADS="many")
    assert (done.returncode, done.stderr) == (
        1,
        "Error: GLEANWELL_WORKER_THREADS must be a whole number from 1 to 999.\n",
    )


def test_djangos_deployment_checks_pass_with_an_https_address():
    done = run(
        *["manage", "check", "--deploy", "--fail-level", "WARNING"],
        GLEANWELL_PUBLIC_URL="https://gleanwell.example.com",
    )
    assert (done.returncode, done.stdout) == (0, "System check identified no issues (1 silenced).\n"), (
        done.stderr
    )
