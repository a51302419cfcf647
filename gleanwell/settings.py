"""Django's settings. With no variable set they suit a laptop; docs/configuration.md lists the variables."""

import re
import secrets
import ssl
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from filelock import FileLock

from core import environment
from core.files import data_folder, read_if_present, write_atomically
from core.monitoring import logs

django_stubs_ext.monkeypatch()

environment.check()
TEMPLATE_FOLDER = Path(__file__).resolve().parent.parent / "templates"
HOME = data_folder()


def stored_secret() -> tuple[str, bool]:
    """The key, and whether it was made just now. `gleanwell.management.migrate` checks it against the database."""
    with FileLock(HOME / "secret.lock"):
        if stored := (read_if_present(SECRET_FILE) or b"").decode().strip():
            return stored, False
        made = secrets.token_urlsafe(48)
        write_atomically(SECRET_FILE, made.encode(), mode=0o600, durable=True)
        return made, True


SECRET_FILE = HOME / "secret.key"
SECRET_KEY, SECRET_KEY_IS_NEW = (
    (given, False) if (given := environment.SECRET_KEY.read()) else stored_secret()
)
SECRET_KEY_FALLBACKS = [old] if (old := environment.OLD_SECRET_KEY.read()) else []
IDLE_SECONDS = environment.IDLE_SECONDS.read()
WORKER_THREADS = environment.WORKER_THREADS.read()
LLM_BASE_URL = environment.LLM_BASE_URL.read()
LLM_API_KEY = environment.LLM_API_KEY.read()
LLM_MODEL = environment.LLM_MODEL.read()
REQUESTS_PER_MINUTE = environment.REQUESTS_PER_MINUTE.read()
METRICS_TOKEN = environment.METRICS_TOKEN.read()

PUBLIC_URL = environment.PUBLIC_URL.read()
TRUSTED_PROXIES = environment.TRUSTED_PROXIES.read()
OTHER_HOSTS = environment.ALLOWED_HOSTS.read()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *OTHER_HOSTS]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(re.sub(r":[0-9]+$", "", urlsplit(PUBLIC_URL).netloc))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_HSTS_SECONDS = int(environment.HSTS_SECONDS.read())
    # Programs beside the server call it directly. They send no cookie, and a redirect would not unsend a token.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|metrics|commons/feed)$", r"^(api/v1|v1|cq|webhooks|\.well-known)/"]
    # Asking browsers' makers to preload a domain is for its owner to decide, and takes months to undo.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]
# Cookies ignore the port, so Django's usual names would clash with a project of one's own on localhost.
SESSION_COOKIE_NAME = "gleanwell_session"
CSRF_COOKIE_NAME = "gleanwell_csrf"

if database_url := environment.DATABASE_URL.read():
    DATABASES = {"default": environ.Env.db_url_config(database_url)}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "gleanwell.sqlite3"}}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["CONN_MAX_AGE"] = None
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON;"
        " PRAGMA wal_autocheckpoint=400",
    }
else:
    DATABASES["default"]["ENGINE"] = "core.postgres"
    DATABASES["default"].setdefault("OPTIONS", {})["pool"] = {
        "min_size": 1,
        "max_size": 20 + WORKER_THREADS,
        # While the database is away, a sender gets its 503 before it gives up: OTLP exporters wait 10 s.
        "timeout": 5,
        # Else the pauses between tries double for five minutes, and outlast the outage.
        "reconnect_timeout": 3,
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

BROKER_FILE = HOME / "broker.sqlite3"
CELERY_BROKER_URL = environment.BROKER_URL.read() or f"sqla+sqlite:///{BROKER_FILE}"
# Left alone, Celery accepts any certificate. Options in the URL, such as ssl_ca_certs, replace these.
CELERY_BROKER_USE_SSL = {
    "rediss": {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True},
    "amqps": {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": urlsplit(CELERY_BROKER_URL).hostname},
}.get(urlsplit(CELERY_BROKER_URL).scheme, False)
if CELERY_BROKER_URL.startswith("sqla"):
    # The transport leaves a connection to the garbage collector each time it reconnects, as on a full disk.
    CELERY_BROKER_TRANSPORT_OPTIONS = {"max_overflow": -1}
else:
    # Job rows are the truth, so no message need be sent again. Trying to, while Redis is away, kills the worker.
    CELERY_BROKER_TRANSPORT_OPTIONS = {"ack_emulation": False}
CELERY_TASK_IGNORE_RESULT = True
# The SQLAlchemy transport stalls at a prefetch of 1.
CELERY_WORKER_PREFETCH_MULTIPLIER = 4
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "template_partials",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "core",
    "traces",
    "goals",
    "knowledge",
    "extraction",
    "review",
    "packs",
    "packs.trials",
    "memory",
    "recurrence",
    "workbench",
]
MIDDLEWARE = [
    "core.middleware.name_route",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "core.middleware.content_security_policy",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "core.middleware.keep_fragments_apart",
    "core.views.status.explain_wrong_method",
    "core.submissions.SubmitOnce",
]
CSRF_FAILURE_VIEW = "core.views.refusals.csrf_failure"
ROOT_URLCONF = "gleanwell.urls"
APPEND_SLASH = False
TIME_ZONE = "UTC"
USE_I18N = False
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 1024 * 1024

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATE_FOLDER],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "core.templatetags.pages",
                "knowledge.templatetags.quotes",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [TEMPLATE_FOLDER / "static"]
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "core.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
    "attempts": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "core_attempts",
        # A full cache forgets counts at random.
        "OPTIONS": {"MAX_ENTRIES": 1_000_000},
    },
}

PASSWORD_SIGN_IN = environment.PASSWORD_SIGN_IN.read()
OIDC_ISSUER = environment.OIDC_ISSUER.read()
OIDC_CLIENT_ID = environment.OIDC_CLIENT_ID.read()
OIDC_CLIENT_SECRET = environment.OIDC_CLIENT_SECRET.read()
OIDC_NAME = environment.OIDC_NAME.read()
OIDC_DOMAINS = environment.OIDC_DOMAINS.read()
OIDC_JOIN = environment.OIDC_JOIN.read()
if OIDC_ISSUER:
    INSTALLED_APPS += ["allauth.account", "allauth.socialaccount"]
    MIDDLEWARE.append("allauth.account.middleware.AccountMiddleware")
    SOCIALACCOUNT_ADAPTER = "core.oidc.Adapter"
    # allauth gets no tables, so a database and its backups are the same with a provider and without.
    MIGRATION_MODULES = {"account": None, "socialaccount": None}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["core.api.authentication.BearerToken"],
    "DEFAULT_PARSER_CLASSES": ["core.api.parsing.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "core.api.pagination.Pagination",
    "DEFAULT_SCHEMA_CLASS": "core.api.schema.Schema",
    "EXCEPTION_HANDLER": "core.api.problems.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Gleanwell",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. A token belongs to one project.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],
}

LOGGING = logs.configuration()
