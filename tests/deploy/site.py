"""A real server as an operator would set it up: behind the manual's nginx, with a sign-on provider."""

import html
import json
import re
import sqlite3
import ssl
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
import psycopg
from prometheus_client.parser import text_string_to_metric_families

from tests.real_server import Server, free_port

MANUAL = Path(__file__).parents[2] / "docs/operating.md"
METRICS_TOKEN = "a-token-for-prometheus"


class Site(Server):
    def __init__(self, folder, model, issuer):
        self.tls_port, self.issuer, self.certificate = free_port(), issuer, folder / "gleanwell.crt"
        self.public = f"https://localhost:{self.tls_port}"
        variables = {
            "PUBLIC_URL": self.public,
            "OIDC_ISSUER": issuer,
            "OIDC_CLIENT_ID": "gleanwell",
            "OIDC_CLIENT_SECRET": "the-clients-secret",
            "OIDC_NAME": "Example ID",
            "METRICS_TOKEN": METRICS_TOKEN,
            "LOG_LEVEL": "info",
        }
        super().__init__(folder, model, **{f"GLEANWELL_{name}": value for name, value in variables.items()})

    @contextmanager
    def nginx(self):
        names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
        make = f"openssl req -x509 -newkey rsa:2048 -nodes -keyout gleanwell.key -out gleanwell.crt {names}"
        subprocess.run(make.split(), cwd=self.folder, check=True, capture_output=True)
        block = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
        block = re.sub("/etc/ssl|/var/log/nginx", str(self.folder), block)
        block = block.replace(":8750", f":{self.port}").replace(
            "listen 443", f"listen 127.0.0.1:{self.tls_port}"
        )
        paths = "".join(
            f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (self.folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {paths}\n{block}}}"
        )
        process = subprocess.Popen(["nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "nginx.log"])
        try:
            yield
        finally:
            process.kill()
            process.wait()

    def browser(self, address="127.0.0.1", **options):
        trust = ssl.create_default_context(cafile=self.certificate)
        return Browser(
            base_url=self.public,
            transport=httpx2.HTTPTransport(verify=trust, local_address=address),
            follow_redirects=True,
            timeout=60,
            **options,
        )

    def execute(self, *statements):
        url, file = self.env.get("DATABASE_URL"), self.folder / "home/gleanwell.sqlite3"
        with closing(psycopg.connect(url) if url else sqlite3.connect(file, timeout=30)) as database:
            for statement in statements:
                database.execute(statement)
            database.commit()

    @contextmanager
    def quoting_refusal(self, word):
        """The database refuses a message that holds the word, with an error that holds it too."""
        rule = f"CONSTRAINT {word} CHECK (text NOT LIKE '%{word} is%')"
        self.execute(f"ALTER TABLE traces_message ADD COLUMN trap integer {rule}")
        yield
        self.execute("ALTER TABLE traces_message DROP COLUMN trap")

    def logged(self):
        # A request is logged after its reply, so the last line may be half written.
        *lines, _ = self.log.read_text().split("\n")
        return [json.loads(line) for line in lines if line.startswith("{")]

    def metrics(self):
        """By the name of each sample, followed by its labels' values."""
        reply = self.browser().get(
            "/metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"}, timeout=20
        )
        return {
            " ".join([sample.name.removeprefix("gleanwell_"), *sample.labels.values()]): sample.value
            for family in text_string_to_metric_families(reply.raise_for_status().text)
            for sample in family.samples
        }


class Browser(httpx2.Client):
    def submit(self, path, page="/sign-in", **fields):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get(page).text)[1]
        origin = {"Origin": str(self.base_url).rstrip("/")}
        return self.post(path, data={"csrfmiddlewaretoken": token, **fields}, headers=origin)

    def answer_provider(self, page, **fields):
        return self.post(provider_link(page), data=fields)


def provider_link(page):
    return html.unescape(re.search(r'href="([^"]+)">Continue to', page.text)[1])
