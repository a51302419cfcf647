"""What an endpoint's error means. It goes by the status and the words, whatever the body's shape and the host."""

import re
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

from core.llm import failures
from core.llm.transport import Response, json_or_text
from core.redaction import redact
from core.text import storable

LONGEST_REASON = 300
SHORTEST_ECHO = 16
SHORTEST_REAL_KEY = 8
# Only this much of an error is read.
LONGEST_STRING, MOST_STRINGS, DEEPEST = 2000, 50, 12

# Fields that hold a sentence for people, and fields that repeat the request or the model's reply.
_SENTENCES = {"", "error", "errors", "message", "msg", "detail", "title", "description", "loc", "raw"}
_ECHOES = {"input", "flagged_input", "failed_generation", "messages", "content", "request", "choices"}


def _any_of(*wordings: str) -> re.Pattern[str]:
    return re.compile("|".join(wordings), re.IGNORECASE)


OVERFLOW = _any_of(
    r"context[ _](length|size|window|limit)",
    r"(prompt|input|messages?|request)( is| are)?[ _]too[ _](long|large)",
    r"(input|prompt) (token count|tokens|length).{0,40}exceed|(input|prompt) exceeds|range of input length",
    r"inputs`? (tokens \+|must have less than)",
    r"maximum (model|prompt|input) length|max_model_len",
    r"reduce the length|too many (input )?tokens|token[ _]limit[ _]exceeded",
)
# An overflow for which the room that was asked for the reply counts.
COUNTS_REPLY = _any_of(r"max_\w*tokens|completion|output|requested")
REPLY_LIMIT = _any_of(
    r"(max_\w*tokens|maxOutputTokens).{0,60}"
    r"(too (large|high|big)|less than|at most|exceed|maximum|range|between|<=| > )"
)
CUT_OFF = _any_of(r"output limit was reached|max completion tokens reached")
NOT_JSON = _any_of(
    r"json_validate_failed|failed to parse input at pos|does not match the expected \S+ format"
)
FILTERED = _any_of(
    r"flagged|moderation|filtered|guardrail|safety|prohibited|invalid_prompt",
    r"content[ _](filter|policy|management)|usage polic",
)
WRONG_KEY = _any_of(
    r"(invalid|incorrect|valid|wrong|missing|expired|no)[ _](x-)?(api|subscription|access)[ _-]?(key|token)",
    r"key[ _](is |was |has )?(been )?(not[ _]valid|not found|invalid|expired|revoked|disabled|reported)",
    r"unauthori[sz]ed|unauthenticated|authentication|permission|not have access",
    r"(location|country|region|territory).{0,30}not[ _]supported",
    r"(organization|account).{0,20}(disabled|deactivated|restricted|suspended|not active|be verified)",
)
SPENT = _any_of(
    r"insufficient[ _](quota|credit|balance|funds)|credit balance|(out of|more|no|any) credits|credits are depleted",
    r"exceeded your current quota|usage limits|(spend|spending|hard|key)[ _](limit|cap)|budget.{0,20}exceeded",
    r"billing[ _](is )?not[ _](active|enabled)|enable billing|payment required",
)
UNKNOWN_MODEL = _any_of(
    r"model_not_found|(invalid|unknown)[ _]model|not a valid model|no models? loaded|failed to load model",
    r"\bmodel.{0,120}(not found|does not exist|decommissioned)|DeploymentNotFound",
    r"not a chat model|does not support chat|unexpected endpoint",
)
BY_THE_MINUTE = _any_of(r"per[ _-]?(min|sec)|\b[RT]PM\b")
# Google says to retry in seconds even when the day's quota is spent, or when the plan has none.
BY_THE_DAY = _any_of(r"quota.*per day|(?-i:PerDay)|per-day|limit: 0\b")
_WAIT = re.compile(
    r"(?:retry|try again) (?:in|after) ((?:[\d.]+ ?(?:ms|[hms])[a-z]* ?)+)|^([\d.]+s)$", re.I | re.M
)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class EndpointError:
    """`sent` is the request's text. Some endpoints repeat it, and it must be neither shown nor believed."""

    def __init__(self, response: Response, api_key: str, sent: str) -> None:
        self.status, self.headers = response.status, response.headers
        # Its strings as they came, and each up to where it starts to repeat the request.
        self.whole = self.words = shown = ""
        for _, (field, text) in zip(range(MOST_STRINGS), _strings(response.body), strict=False):
            own = _before_echo(text[:LONGEST_STRING], sent)
            self.whole += f"{text[:LONGEST_STRING]}\n"
            self.words += f"{own}\n"
            if field in _SENTENCES and own not in shown:
                shown += f" {own}"
        self.said = " ".join(storable(redact(_without_key(shown or self.words, api_key))).split())[
            :LONGEST_REASON
        ]
        self.reason = f"The model's endpoint answered {self.status}{': ' if self.said else '.'}{self.said}"

    @property
    def is_overflow(self) -> bool:
        # A conversation may well quote this very error, so it is looked for in what seems an echo too.
        if self.status == 429:
            return "request too large" in self.whole.lower()
        return self.status == 413 or (
            self.status not in (401, 402, 403) and bool(OVERFLOW.search(self.whole))
        )

    def failure(self) -> failures.ModelFailure:
        status, words, reason = self.status, self.words, self.reason
        if self.is_overflow:
            return failures.Overflow(reason)
        if status == 429:
            wait = self._wait()
            soon_over = BY_THE_MINUTE.search(words) or (wait and "insufficient" not in words.lower())
            if BY_THE_DAY.search(words) or (SPENT.search(words) and not soon_over):
                return failures.NeedsSetup(reason)
            return failures.RateLimited(f"The model is rate limited. {reason}", wait)
        if CUT_OFF.search(words):
            return failures.CutOff({})
        if NOT_JSON.search(words):
            return failures.BadOutput(reason)
        if status < 400:
            return failures.NeedsSetup(f"{reason} Give the address that it redirects to as the base URL.")
        if status in (401, 402, 404, 405, 407):
            return failures.NeedsSetup(reason)
        if status < 500 and FILTERED.search(words):
            return failures.Refused(reason)
        if SPENT.search(words) or UNKNOWN_MODEL.search(words) or (status < 500 and WRONG_KEY.search(words)):
            return failures.NeedsSetup(reason)
        # 498 is Groq's for a tier that is full.
        if status in (408, 409, 498) or status >= 500:
            return failures.Busy(reason, self._wait())
        return failures.Unexplained(reason)

    def _wait(self) -> float | None:
        header = self.headers.get("retry-after", "")
        try:
            if header.replace(".", "", 1).isdecimal():
                return float(header)
            if not header and (hint := _WAIT.search(self.words)):
                parts = re.findall(r"([\d.]+) ?(ms|[hms])", hint[0].lower().replace("millis", "ms"))
                return sum(float(number) * _SECONDS[unit] for number, unit in parts)
            return max(0.0, parsedate_to_datetime(header).timestamp() - time())
        except (ValueError, OverflowError):
            return None


def _strings(value: Any, field: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each string with its field's name. A gateway passes its provider's error on as JSON inside a string."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        value = json_or_text(value)
    if depth > DEEPEST:
        return
    if isinstance(value, dict):
        for name, inner in value.items():
            # Groq says in place of the reply that there was no room for it.
            if name not in _ECHOES or (name == "failed_generation" and CUT_OFF.match(str(inner))):
                yield from _strings(inner, name, depth + 1)
    elif isinstance(value, list):
        for inner in value[:MOST_STRINGS]:
            yield from _strings(inner, field, depth + 1)
    elif isinstance(value, str) and value.strip():
        is_page = not depth and value.lstrip().startswith("<")
        yield field, _heading(value) if is_page else value


def _without_key(text: str, api_key: str) -> str:
    """Local servers take any key, so a short one may also be part of a word."""
    key = api_key.strip()
    pattern = re.escape(key) if len(key) >= SHORTEST_REAL_KEY else rf"(?<!\w){re.escape(key)}(?!\w)"
    return re.sub(pattern, "[key]", text) if key else text


def _heading(page: str) -> str:
    """Of a proxy's error page."""
    heading = re.search(r"<(?:title|h1)[^<>]*>([^<]+)", page, re.IGNORECASE)
    return heading[1] if heading else "a web page"


def _before_echo(said: str, sent: str) -> str:
    # llama.cpp goes on with the model's reply.
    said = re.sub(r"(at pos \d+):.*", r"\1.", said, flags=re.DOTALL)
    for start in range(len(said) - SHORTEST_ECHO + 1):
        if said[start : start + SHORTEST_ECHO] in sent:
            return f"{said[:start]}…"
    return said
