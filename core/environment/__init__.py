"""Every environment variable that Gleanwell reads. docs/configuration.md is generated from SECTIONS."""

from typing import Any

from core.environment import parsing
from core.environment.parsing import Variable, list_of, one_of
from core.errors import Invalid

HOME = Variable(
    "GLEANWELL_HOME",
    "The data folder: database, keys, logins",
    str,
    otherwise="the platform's user data folder",
)
CACHE = Variable("GLEANWELL_CACHE", "Where model files go", str, otherwise="the platform's user cache folder")
DATABASE_URL = Variable(
    "DATABASE_URL",
    "`postgres://user:password@host/name`",
    parsing.database,
    otherwise="SQLite in the data folder",
)
BROKER_URL = Variable(
    "CELERY_BROKER_URL",
    "`redis://host:6379/0`, for Redis or Valkey",
    parsing.broker,
    otherwise="SQLite in the data folder",
)
SECRET_KEY = Variable(
    "GLEANWELL_SECRET_KEY",
    "Signs sessions and seals stored secrets. The same for every process; 50 random characters or more",
    str,
    otherwise="made on first start, in `secret.key`",
)
OLD_SECRET_KEY = Variable(
    "GLEANWELL_OLD_SECRET_KEY", "The previous key, while you [change it](operating.md#the-secret-key)", str
)

LLM_BASE_URL = Variable(
    "GLEANWELL_LLM_BASE_URL",
    "The default chat model's OpenAI-compatible endpoint",
    parsing.matching("https?://.+", "an address that starts with http:// or https://"),
    otherwise="the embedded model",
)
LLM_MODEL = Variable("GLEANWELL_LLM_MODEL", "The model's name there", str)
LLM_API_KEY = Variable(
    "GLEANWELL_LLM_API_KEY", "Its key", parsing.matching("[ -~]+", "ASCII text on one line")
)
EMBEDDED_MODEL = Variable(
    "GLEANWELL_EMBEDDED_MODEL",
    "A GGUF file to serve as the embedded model",
    str,
    otherwise="`HuggingFaceTB/SmolLM3-3B`",
)
EMBEDDING_MODEL = Variable(
    "GLEANWELL_EMBEDDING_MODEL",
    "`large` or `small`: the local [model for search](reference/search.md#embedding-models)",
    one_of("small", "large"),
    "large",
)
IDLE_SECONDS = Variable(
    "GLEANWELL_IDLE_SECONDS", "Quiet time before a conversation is read", parsing.seconds, "600"
)
WORKER_THREADS = Variable(
    "GLEANWELL_WORKER_THREADS", "Jobs that one worker runs at once", parsing.threads, "4"
)

PUBLIC_URL = Variable(
    "GLEANWELL_PUBLIC_URL",
    "The address that people use. With `https://`, cookies are secure and pages are served"
    " [only over TLS](operating.md#behind-a-tls-proxy)",
    parsing.origin,
    otherwise="the request's",
)
ALLOWED_HOSTS = Variable(
    "GLEANWELL_ALLOWED_HOSTS",
    "More host names to answer to, separated by commas",
    list_of(parsing.host),
    otherwise="loopback and the public address; any with `serve --host` and no public address",
)
TRUSTED_PROXIES = Variable(
    "GLEANWELL_TRUSTED_PROXIES",
    "Addresses or networks whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed",
    list_of(parsing.network),
    "127.0.0.1,::1",
)
REQUESTS_PER_MINUTE = Variable(
    "GLEANWELL_REQUESTS_PER_MINUTE",
    "What one token or webhook may send to each web process, before it gets 429",
    parsing.count,
    "6000",
)
HSTS_SECONDS = Variable(
    "GLEANWELL_HSTS_SECONDS",
    "How long browsers refuse plain HTTP to an `https://` public address and the names under it. 0 is off",
    parsing.seconds,
    "31536000",
)

OIDC_ISSUER = Variable(
    "GLEANWELL_OIDC_ISSUER",
    "The OpenID Connect provider's issuer URL. It turns [single sign-on](reference/sign-on.md) on",
    parsing.issuer,
)
OIDC_CLIENT_ID = Variable("GLEANWELL_OIDC_CLIENT_ID", "From the provider", str)
OIDC_CLIENT_SECRET = Variable("GLEANWELL_OIDC_CLIENT_SECRET", "From the provider", str)
OIDC_NAME = Variable("GLEANWELL_OIDC_NAME", "What pages call the provider", str, "single sign-on")
OIDC_DOMAINS = Variable(
    "GLEANWELL_OIDC_DOMAINS",
    "Email domains whose people get an account without an invitation, separated by commas",
    list_of(parsing.domain),
    otherwise="any",
)
OIDC_JOIN = Variable(
    "GLEANWELL_OIDC_JOIN",
    "Projects that such an account joins, as `acme:reader,docs:contributor`. It needs the domains, or `*` there",
    list_of(parsing.membership),
)
PASSWORD_SIGN_IN = Variable(
    "GLEANWELL_PASSWORD_SIGN_IN",
    "`off` leaves single sign-on, and links from `gleanwell link`",
    parsing.switch,
    "on",
)

METRICS_TOKEN = Variable(
    "GLEANWELL_METRICS_TOKEN",
    "The bearer token that opens [`/metrics`](operating.md#metrics)",
    parsing.matching("[!-~]{16,}", "16 characters or more, with no spaces"),
    otherwise="no `/metrics`",
)
LOG_FORMAT = Variable(
    "GLEANWELL_LOG_FORMAT",
    "`json` or `text`",
    one_of("json", "text"),
    otherwise="`text` on a terminal, else `json`",
)
LOG_LEVEL = Variable(
    "GLEANWELL_LOG_LEVEL",
    "`error`, `warning`, or `info` for a line per request and job. `debug` adds the messages of exceptions,"
    " which **may quote conversations**",
    one_of("error", "warning", "info", "debug"),
    "warning",
)

SECTIONS: dict[str, list[Variable[Any]]] = {
    "Data": [HOME, CACHE, DATABASE_URL, BROKER_URL, SECRET_KEY, OLD_SECRET_KEY],
    "Extraction and search": [
        LLM_BASE_URL,
        LLM_MODEL,
        LLM_API_KEY,
        EMBEDDED_MODEL,
        EMBEDDING_MODEL,
        IDLE_SECONDS,
        WORKER_THREADS,
    ],
    "Network": [PUBLIC_URL, ALLOWED_HOSTS, TRUSTED_PROXIES, REQUESTS_PER_MINUTE, HSTS_SECONDS],
    "Signing in": [
        OIDC_ISSUER,
        OIDC_CLIENT_ID,
        OIDC_CLIENT_SECRET,
        OIDC_NAME,
        OIDC_DOMAINS,
        OIDC_JOIN,
        PASSWORD_SIGN_IN,
    ],
    "Monitoring": [METRICS_TOKEN, LOG_FORMAT, LOG_LEVEL],
    "Client commands": [
        Variable(
            "GLEANWELL_URL", "The server", str, otherwise="from `gleanwell login`, else the local server"
        ),
        Variable("GLEANWELL_TOKEN", "A token for it", str, otherwise="from `gleanwell login`"),
    ],
    "Other programs' variables": [
        Variable("HF_ENDPOINT", "A mirror to fetch models from", str, otherwise="Hugging Face"),
        Variable("HF_HUB_OFFLINE", "`1` fetches no model", str),
        Variable("CLAUDE_CONFIG_DIR", "Where Claude Code keeps its files", str, "~/.claude"),
        Variable("CODEX_HOME", "Where Codex keeps its files", str, "~/.codex"),
        Variable("GEMINI_CLI_HOME", "The folder that holds Gemini CLI's `.gemini`", str, "~"),
    ],
}

# A variable, and what has to be set with it.
_NEEDS: list[tuple[Variable[Any], Variable[Any]]] = [
    (OIDC_ISSUER, OIDC_CLIENT_ID),
    (OIDC_CLIENT_ID, OIDC_ISSUER),
    (OIDC_JOIN, OIDC_DOMAINS),
]


def check() -> None:
    """A server refuses to start on a value that it would only trip over later."""
    for variables in SECTIONS.values():
        for variable in variables:
            variable.read()
    for variable, needed in _NEEDS:
        if variable.read() and not needed.read():
            raise Invalid(f"{variable.name} is set, so {needed.name} must be too.", code="bad_setting")
    if not PASSWORD_SIGN_IN.read() and not OIDC_ISSUER.read():
        raise Invalid(
            f"{PASSWORD_SIGN_IN.name} is off, so {OIDC_ISSUER.name} must be set.", code="bad_setting"
        )
