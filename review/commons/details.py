"""Finds what would give a project away in text meant for the commons. Imports no Django."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from core.redaction import REDACTED, redact
from review.queue.topics import find_name, plain

# So many words in a row from a conversation are a quote. Fewer are a common phrase.
QUOTE_WORDS = 8
# Parts of a name that are ordinary words. The whole name is still looked for.
_ORDINARY = frozenset(
    """admin agent and api app backend bot client code com core data default demo dev docs example for frontend infra
    main mobile net new old ops org platform prod project server service site staging team test the tool tools user web
    """.split()  # noqa: SIM905
)
_ENDINGS = (
    "com|net|org|edu|gov|mil|io|ai|app|dev|co|cloud|tech|xyz|info|biz|me|tv|site|online|internal|local|corp|lan"
    "|intra|intranet|private|home|svc|example|invalid|prod|staging|us|uk|de|fr|eu|nl|se|no|dk|fi|ch|at|it|es|pt|ie"
    "|be|cz|ca|au|nz|jp|cn|kr|br|ru|ua|in|il|sg|za|mx"
)
_PART = r"[\w.@+*{}-]+"
# In this order, each on the text that the earlier ones left.
_PATTERNS = [
    (kind, re.compile(pattern, re.IGNORECASE | re.ASCII))
    for kind, pattern in [
        ("host", r"(?<![a-z0-9+.-])[a-z][a-z0-9+.-]*://[^\s<>\"'`)]+"),
        ("email", r"(?<![\w.+-])[\w.+-]+@[a-z][\w-]*(?:\.[\w-]+)+"),
        ("host", rf"(?<![\w.-])\.?[\w-]+(?:\.[\w-]+)*\.(?:{_ENDINGS})(?![\w(-]|\.\w)(?::\d+)?"),
        ("host", r"(?<![\w.])(?!127\.0\.0\.1\b|0\.0\.0\.0\b)(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)"),
        ("host", r"(?<![\w:])(?:[0-9a-f]{4}:(?:[0-9a-f]{0,4}:){1,6}[0-9a-f]{1,4})(?![\w:])"),
        ("host", r"(?<![\w.-])[a-z][a-z0-9]*(?:[.-][a-z0-9]+)+:\d{4,5}\b"),
        ("path", r"(?:\b[a-z]:[\\/]|\\\\)[\w$][^\s\"'`]*"),
        (
            "path",
            rf"(?<![\w/.<~])(?!/dev/null\b)(?:(?:~\w*|\.\.?|\$\w+)/{_PART}|/{_PART}/)(?:/?{_PART})?(?:/{_PART})*",
        ),
        ("path", r"(?<![\w/])/(?:home|users|srv|opt|mnt|var|etc|data|tmp|usr)\b"),
        ("path", rf"(?<![\w.@+*{{}}/\\-])(?:{_PART}[/\\])+[\w*-]*\.[a-z]\w{{0,7}}\b"),
        (
            "path",
            rf"(?<![\w/-])(?:src|lib|apps?|packages|services|scripts|tests?|docs|config|infra|bin)(?:/{_PART})+",
        ),
        ("path", rf"(?<=`){_PART}(?:/{_PART})+/?(?=`)|(?<![\w.@+*{{}}/-])(?:{_PART}/)+(?![^\s`.,;)])"),
        ("name", r"(?<![\w@`])@[a-z][\w-]+(?![\w(/-]|\.\w)"),
    ]
]
# They look like hosts or paths, and give nobody away.
_PUBLIC = re.compile(
    r"\.env[\w.]*|(?:asp|ado|vb)\.net|socket\.io|requirements\.in|\w+\.js/\w+\.js", re.IGNORECASE
)


@dataclass(frozen=True)
class Detail:
    kind: str
    text: str


def find_details(text: str, names: Iterable[str], quotes: Iterable[str]) -> list[Detail]:
    text = plain(text)
    found = [Detail("secret", REDACTED)] if REDACTED in redact(text) else []
    found += _quoted(text, quotes)
    for kind, pattern in _PATTERNS:
        hits = [hit.rstrip(".,;") for hit in pattern.findall(text)]
        found += [Detail(kind, hit) for hit in hits if not _PUBLIC.fullmatch(hit)]
        text = pattern.sub(" ", text)
    found += [Detail("name", hit) for name in names if (hit := find_name(name, text))]
    return list(dict.fromkeys(found))


def forms_of(name: str) -> list[str]:
    """A user's or a project's name, and those of its parts that say something: "acme" of "acme-web"."""
    parts = re.findall(r"[^\W\d_]{3,}", name)
    return [form for form in (name, *parts) if len(form) > 1 and form.casefold() not in _ORDINARY]


def machines_in(text: str) -> list[str]:
    """Such as "ci-2" of ci-2.example.com, which a model tends to keep when it drops the rest."""
    hosts = " ".join(detail.text for detail in find_details(text, (), ()) if detail.kind == "host")
    return re.findall(r"(?<![\w-])(?=[\w-]*\d)[a-z][\w-]{2,}(?=[.:])", hosts, re.IGNORECASE)


def _quoted(text: str, quotes: Iterable[str]) -> Iterator[Detail]:
    words = f" {' '.join(_words(text))} "
    for quote in quotes:
        said = _words(plain(quote))
        if len(said) >= QUOTE_WORDS and f" {' '.join(said)} " in words:
            yield Detail("quote", quote)


def _words(text: str) -> list[str]:
    """Each character counts as a word in scripts that use no spaces."""
    return re.findall(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+", text.casefold())
