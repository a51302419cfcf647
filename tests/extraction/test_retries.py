from extraction.actions import running
from tests.people import settle


def test_a_run_retried_the_moment_it_fails_is_read_again(admin, model, monkeypatch):
    finish = running._finish

    def then_retry(run, status, reason):
        finish(run, status, reason)
        if status == "failed":
            admin.post(f"runs/{run.id}/retries")

    monkeypatch.setattr(running, "_finish", then_retry)
    model.script = ["Bananas.", "Bananas."]
    admin.start_extracting()
    admin.say("Always use pnpm in this repository.")
    settle()
    assert [run["status"] for run in admin.list("runs")] == ["produced"]
