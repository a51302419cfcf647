import pytest

from review.commons.details import find_details, forms_of

NAMES = [*forms_of("acme-web"), *forms_of("dana.okafor"), "Globex Corp", "山田"]
QUOTE = "No, you have to drain the queue before every single restart"


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("name", "At ACME we deploy on Fridays."),
        ("name", "Use the AcmeClient wrapper."),
        ("name", "Set acme_web_port first."),
        ("name", "Ask Okafor's team."),
        ("name", "globex-corp needs invoices."),
        ("name", "Ask ａｃ\u200bｍｅ."),
        ("name", "山田さんに聞く。"),
        ("name", "Ping @oncall-lead first."),
        ("path", "Edit /home/someone/notes first."),
        ("path", "Keys live in ~/.ssh/config."),
        ("path", r"Run C:\tools\build.bat."),
        ("path", "See billing/rates.yaml."),
        ("path", "Keep it under src/billing."),
        ("path", "Never touch vendor/ by hand."),
        ("path", "Look in `ledger/jobs` first."),
        ("path", "Run ./deploy first."),
        ("host", "Connect to db-3.prod.internal."),
        ("host", "Read https://wiki/x?y=1."),
        ("host", "It is at 10.2.0.14."),
        ("host", "It is at fd00:12::7."),
        ("host", "Use cache-eu1:6379 for it."),
        ("host", "在initech.com上部署。"),
        ("email", "Mail ops@initech.example."),
        ("secret", "Use ghp_" + "a1B2c3D4e5F6" * 3),
        ("secret", "The key is [REDACTED]."),
        ("quote", "Remember: no, you have to drain the queue before every single restart!"),
    ],
)
def test_what_gives_a_project_away_is_found(kind, text):
    assert kind in {detail.kind for detail in find_details(text, NAMES, [QUOTE])}


@pytest.mark.parametrize(
    "text",
    [
        "Use pnpm and/or bun in CI/CD, 24/7, for read/write/delete access.",
        "Node.js reads package.json, README.md and .env.local, e.g. at start-up.",
        "Pin Python 3.11.4 and ASP.NET, then call logger.info() at 10:30.",
        "A web project needs std::vector, @types/node and the `@dataclass` decorator.",
        "Bind to 127.0.0.1 and send noise to /dev/null.",
        "Drain the queue before a restart, as the acmeist poets did.",
    ],
)
def test_ordinary_advice_passes(text):
    assert find_details(text, NAMES, [QUOTE]) == []
