"""TLS, sign-on, logs, metrics and the doctor, on one real server."""

import json
import re
import shutil
import time
from urllib.parse import parse_qs, urlsplit

import httpx2
import oidc_provider_mock
import pytest

from core.attempts import MOST_FROM_AN_ADDRESS
from tests.deploy.site import METRICS_TOKEN, Site, provider_link
from tests.fake_model import Answer, FakeModel
from tests.real_server import eventually
from tests.scripted import Extractor

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not on PATH")]

MARKER = "kumquat"
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with oidc_provider_mock.run_server_in_thread() as provider, FakeModel(Extractor()) as model:
        issuer = f"http://127.0.0.1:{provider.server_port}"
        with Site(tmp_path_factory.mktemp("site"), model, issuer) as site, site.nginx():
            site.start()
            site.provider, site.admin = provider, site.token("acme")
            site.bearer = {"Authorization": f"Bearer {site.admin}"}
            yield site


@pytest.fixture(scope="module")
def administrator(site):
    browser = site.browser()
    browser.get(site.sign_in_link).raise_for_status()
    return browser


@pytest.fixture
def direct(site):
    return httpx2.Client(base_url=site.url, trust_env=False, timeout=60)


def say(site, name, text):
    body = {"external_id": name, "messages": [{"role": "user", "content": text}]}
    return site.browser(headers=site.bearer).post("/api/v1/conversations", json=body)


def test_links_and_cookies_are_the_public_addresss(site, administrator, direct):
    assert {cookie.name: cookie.secure for cookie in administrator.cookies.jar} == {
        "gleanwell_session": True,
        "gleanwell_csrf": True,
        "gleanwell_browser": True,
    }
    assert administrator.get("/projects").headers["Strict-Transport-Security"].startswith("max-age=31536000")
    assert say(site, "one", "Hello.").is_success and say(site, "two", "Hello again.").is_success
    page, client = "/api/v1/conversations?limit=1", site.browser(headers=site.bearer)
    assert client.get(page).json()["next"].startswith(f"{site.public}/api/v1/")
    assert client.get("/.well-known/cq-node.json").json()["api_base_url"] == f"{site.public}/cq/api/v1"
    # A proxy that names the server by its inner address, and a program beside the server.
    careless = site.bearer | {"X-Forwarded-For": "192.0.2.1"}
    assert direct.get(page, headers=careless).json()["next"].startswith(f"{site.public}/api/v1/")
    assert direct.get(page, headers=site.bearer).json()["next"].startswith(f"{site.url}/api/v1/")


def test_pages_need_tls_and_probes_do_not(site, direct):
    assert direct.get("/sign-in").headers["Location"] == f"{site.public}/sign-in"
    assert direct.get("/sign-in", headers={"X-Forwarded-Proto": "http"}).status_code == 301
    assert direct.get("/healthz", headers={"Host": "10.1.2.3:8750"}).status_code == 200


def test_a_form_from_another_site_is_refused(site):
    browser = site.browser()
    token = re.search(r'token" value="(\w+)"', browser.get("/sign-in").text)[1]
    sent = browser.post(
        "/sign-on", data={"csrfmiddlewaretoken": token}, headers={"Origin": "https://example.com"}
    )
    assert sent.status_code == 403


def test_a_client_cannot_choose_the_address_that_it_is_limited_by(site):
    browser = site.browser("127.0.0.2")
    around = httpx2.Client(transport=httpx2.HTTPTransport(local_address="127.0.0.2"), timeout=60)
    for number in range(MOST_FROM_AN_ADDRESS):
        assert (
            browser.get("/sign-in/guess", headers={"X-Forwarded-For": f"192.0.2.{number}"}).status_code == 404
        )
    claims = {"X-Forwarded-For": "192.0.2.99", "Host": urlsplit(site.public).netloc}
    assert around.get(f"{site.url}/sign-in/guess", headers=claims).status_code == 429
    assert site.browser("127.0.0.3").get("/sign-in/guess").status_code == 404
    # Nor can a client whose own address is in a trusted network.
    assert site.browser().get("/sign-in/guess", headers={"X-Forwarded-For": "127.0.0.2"}).status_code == 404
    assert any("GLEANWELL_TRUSTED_PROXIES" in line["message"] for line in site.logged())


def test_mcp_answers_its_own_host_and_origin_only(site, direct):
    headers = site.bearer | {"Accept": "application/json, text/event-stream"}
    client = site.browser(headers=headers)
    assert "search_knowledge" in client.post("/mcp", json=LIST_TOOLS, headers={"Origin": site.public}).text
    assert client.post("/mcp", json=LIST_TOOLS, headers={"Origin": "https://example.com"}).status_code == 403
    assert direct.post("/mcp", json=LIST_TOOLS, headers=headers | {"Host": "example.com"}).status_code == 400


def test_an_invitation_is_accepted_with_the_provider_in_a_browser(site, administrator, page):
    members = "/p/acme/settings/members"
    invited = administrator.submit(members, members, name="teammate", role="contributor")
    tab = page.context.browser.new_page(ignore_https_errors=True)
    tab.goto(re.search(rf"{site.public}/sign-in/[\w-]+", invited.text)[0])
    # The provider's page would fetch a style sheet from elsewhere.
    tab.route(re.compile(r"^https://(?!localhost)"), lambda route: route.abort())
    for button in ("Accept with Example ID", "Sign in with Example ID"):
        tab.get_by_role("button", name=button).click()
        tab.locator("input[name=sub]").fill("employee-7")
        tab.locator("input[name=sub]").press("Enter")
        tab.wait_for_url(f"{site.public}/p/acme/overview")
        tab.get_by_role("button", name="Sign out teammate").click()


def test_signing_on_gives_no_project_and_its_answer_works_once(site):
    httpx2.put(
        f"{site.issuer}/users/new", json={"email": "new@example.com", "email_verified": True}, trust_env=False
    )
    browser = site.browser()
    started = browser.submit("/sign-on", next="/password")
    asked = parse_qs(urlsplit(provider_link(started)).query)
    assert (asked["redirect_uri"], asked["code_challenge_method"]) == (
        [f"{site.public}/sign-on/callback"],
        ["S256"],
    )
    back = browser.post(provider_link(started), data={"sub": "new"}, follow_redirects=False).headers[
        "Location"
    ]
    assert site.browser().get(back).status_code == 400
    assert "How new@example.com signs in" in browser.get(back).text
    assert browser.get("/p/acme/overview").status_code == 404
    assert browser.get(back).status_code == 400


def test_a_sign_on_cannot_be_made_to_last_longer(site):
    def ends():
        return next(cookie.expires for cookie in browser.cookies.jar if cookie.name == "gleanwell_session")

    claims = {"email": "leaver@example.com", "email_verified": True}
    httpx2.put(f"{site.issuer}/users/leaver", json=claims, trust_env=False)
    browser = site.browser()
    browser.answer_provider(browser.submit("/sign-on"), sub="leaver")
    first = ends()
    time.sleep(2.5)
    browser.submit("/sign-on")
    assert ends() <= first + 1


def test_an_existing_account_is_reached_only_by_linking_it(site, administrator):
    httpx2.put(
        f"{site.issuer}/users/boss", json={"preferred_username": "admin", "email": "admin"}, trust_env=False
    )
    browser = site.browser()
    assert browser.answer_provider(browser.submit("/sign-on"), sub="boss").status_code == 403
    assert "cancelled" in browser.answer_provider(browser.submit("/sign-on"), action="deny").text
    linked = administrator.answer_provider(administrator.submit("/sign-on/link"), sub="boss")
    assert "is linked to Example ID" in linked.text
    assert (
        "How admin signs in"
        in browser.answer_provider(browser.submit("/sign-on", next="/password"), sub="boss").text
    )
    assert browser.get("/accounts/signup/").status_code == 404


def test_failures_leave_no_text_and_no_secret_in_the_log(site, administrator):
    api, models, key = site.browser(headers=site.bearer), "/p/acme/settings/models", f"{MARKER}-model-key"
    with FakeModel(lambda request: Answer(f"Cannot take {request}", status=400)) as echoing:
        administrator.submit(models, models, name="echo", base_url=echoing.url, model="m", api_key=key)
        tested = administrator.submit(f"{models}/echo", models)
        assert "answered 400" in tested.text and key not in tested.text
        echo = echoing.respond
        echoing.respond = lambda request: echo(request) if "peel" in str(request) else {"ok": True}
        assert "echo answered" in administrator.submit(f"{models}/echo", models).text
        api.patch("/api/v1/settings", json={"auto_extract": True})
        goal = api.post(
            "/api/v1/goals", json={"name": "Echo", "instruction": "Keep rules.", "model": "echo"}
        ).json()
        say(site, f"{MARKER}-1", f"Always peel the {MARKER} before you deploy.")
        eventually(lambda: "failed" in api.get("/api/v1/runs").text)
        api.patch(f"/api/v1/goals/{goal['id']}", json={"status": "archived"})
    api.get("/api/v1/search", params={"q": MARKER})
    api.post("/mcp", json={**LIST_TOOLS, "method": MARKER, "params": {"name": [MARKER]}})
    api.post("/v1/traces", content=f'{{"{MARKER}', headers={"Content-Type": "application/json"})
    site.browser().post(f"/sign-in/{MARKER}?q={MARKER}")
    site.browser().get(f"/{MARKER}", headers={"Authorization": f"Bearer {MARKER}"})
    with site.quoting_refusal(MARKER):
        assert say(site, f"{MARKER}-2", f"The {MARKER} is ripe.").status_code == 500
    (crash,) = [line for line in site.logged() if line["logger"] == "django.request" and "traceback" in line]
    assert crash["message"] == "Answered 500 at /api/v1/conversations" and "writer.py" in crash["traceback"]
    log = site.log.read_text() + (site.folder / "gleanwell.log").read_text() + str(site.metrics())
    assert MARKER not in log and site.admin not in log and METRICS_TOKEN not in log and "code=" not in log
    assert log.count(site.sign_in_link.rpartition("/")[2]) == 1


def test_metrics_need_their_token_and_count_what_every_process_did(site, administrator, direct):
    assert (
        direct.get("/metrics").status_code == direct.get("/metrics", headers=site.bearer).status_code == 401
    )
    administrator.submit("/projects", slug="counted")
    made = administrator.submit("/p/counted/settings/tokens", name="test", role="admin")
    api = site.api(re.search(r"gw_\w{48}", made.text)[0])
    api.patch("settings", json={"auto_extract": True})
    api.post("goals", json={"name": "Rules", "instruction": "Keep rules."})
    api.post(
        "conversations",
        json={"external_id": "c", "messages": [{"role": "user", "content": "Always use pnpm here."}]},
    )
    moved = [
        "runs_total produced",
        "review_queue_length",
        "model_tokens_total external",
        "ingested_messages_total api",
        # Each process hands its counts in on its own beat, and earlier tests have moved the one above.
        "http_request_seconds_count /api/v1/goals",
        "http_requests_total POST /api/v1/conversations 201",
    ]
    eventually(lambda: all(map(site.metrics().get, moved)))
    # More scrapes than any pool has connections.
    *_, found = (site.metrics() for _ in range(20))
    assert (found["runs_total produced"], found["review_queue_length"], found["broker_up"]) == (1, 1, 1)
    assert [found[f"processes {kind}"] for kind in ("web", "worker", "scheduler")] == [1, 1, 1]
    assert found["http_requests_total POST /api/v1/conversations 201"] >= 1
    assert (
        found["http_request_seconds_bucket +Inf /api/v1/goals"]
        == found["http_request_seconds_count /api/v1/goals"]
    )


def test_the_doctor_passes_a_working_server_and_not_a_stopped_one_or_its_provider(site):
    def examine():
        done = site.run("doctor", "--json", SSL_CERT_FILE=site.certificate)
        return done.returncode, {check["name"]: check for check in json.loads(done.stdout)["checks"]}

    assert site.run("alive", "worker").returncode == 0
    status, checks = examine()
    sure = ("database", "keys", "broker", "worker", "scheduler", "jobs", "model", "public address", "sign-on")
    assert (status, {checks[name]["status"] for name in sure}) == (0, {"ok"}), checks
    site.provider.shutdown()
    site.provider.server_close()
    refused = site.browser().submit("/sign-on")
    assert refused.status_code == 503 and "provider is not answering" in refused.text
    site.kill()
    site.execute("DELETE FROM core_pulse")
    status, checks = examine()
    failed = {name for name, check in checks.items() if check["status"] == "failed" and check["remedy"]}
    assert (status, failed) == (1, {"web", "worker", "scheduler", "public address", "sign-on"})
    eventually(lambda: site.run("alive", "worker").returncode == 1)
