"""The HTTP client that client commands share."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer

from core import local_server
from core.errors import Invalid, Problem, Unavailable
from core.local_server import KEY_PREFIX, PROJECT_HEADER
from gleanwell.cli.credentials import Target, bound_login, find_target, load_logins

ProjectOption = Annotated[str | None, typer.Option("--project", help="Which project, if there are several.")]

ATTEMPTS = 6
LONGEST_WAIT_SECONDS = 30
# Of the largest snapshots, these still fit a request.
ENTRIES_AT_ONCE = 50


class Refusal(Problem):
    """The server's own answer to a request it would not carry out."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(detail, code=code)
        self.status = status


class Client:
    def __init__(self, target: Target, *, timeout: float = 120, attempts: int = ATTEMPTS) -> None:
        import httpx2

        if not target.url.startswith(("http://", "https://")):
            raise Invalid(f"The server's address must start with http:// or https://, unlike {target.url}.")
        if not (target.token + target.project).isascii():
            raise Invalid("The token or the project's name has characters that do not belong in one.")
        self.target, self.attempts = target, attempts
        secure = target.url.startswith("https:")
        self.http = httpx2.Client(
            base_url=f"{target.url}/api/v1/",
            headers={"Authorization": f"Bearer {target.token}", PROJECT_HEADER: target.project},
            timeout=timeout,
            # Loading certificates is slow, and a proxy must not see a token sent in the clear.
            verify=secure,
            trust_env=secure,
        )

    def request(self, method: str, path: str, **options: Any) -> Any:
        """The httpx response to a request that succeeded or was not modified. Waits while the server is busy."""
        import httpx2

        if "json" in options:
            # As ASCII, so that a lone surrogate in a file or an argument is no reason to stop.
            options["content"] = json.dumps(options.pop("json"))
            options["headers"] = {"Content-Type": "application/json", **options.get("headers", {})}
        for attempt in range(1, self.attempts + 1):
            try:
                response = self.http.request(method, path, **options)
            except httpx2.HTTPError as error:
                raise Unavailable(
                    f"Could not reach {self.target.url} ({error or type(error).__name__}). Is the server running?",
                    code="unreachable",
                ) from None
            if response.status_code not in (429, 503) or attempt == self.attempts:
                break
            wait = response.headers.get("Retry-After", "")
            time.sleep(min(int(wait) if wait.isdecimal() else attempt, LONGEST_WAIT_SECONDS))
        if response.status_code == 304 or (response.is_success and "html" not in _type_of(response)):
            return response
        if "problem+json" in _type_of(response):
            problem = response.json()
            raise Refusal(response.status_code, problem["code"], problem["detail"])
        detail = f"{self.target.url} answered {response.status_code}, and not as Gleanwell does. Check the address."
        raise Refusal(response.status_code, "not_gleanwell", detail)

    def get(self, path: str, **parameters: Any) -> Any:
        return self.request("GET", path, params=parameters or None).json()

    def post(self, path: str, body: Any) -> Any:
        return self.request("POST", path, json=body).json()

    def destination(self) -> str:
        try:
            return f"the project {self.get('me')['project']} at {self.target.url}"
        except Problem:
            # The request that follows reports the problem.
            return self.target.url

    def post_batch(self, path: str, key: str, entries: Sequence[Any], **fields: Any) -> list[dict[str, Any]]:
        """A result for each of any number of entries."""
        parts = (
            entries[start : start + ENTRIES_AT_ONCE] for start in range(0, len(entries), ENTRIES_AT_ONCE)
        )
        return [result for part in parts for result in self.post(path, {key: part, **fields})["results"]]

    def list_all(self, path: str, **parameters: Any) -> Iterator[Any]:
        page = self.get(path, limit=200, **parameters)
        yield from page["results"]
        while page["next"]:
            # Only the query is followed, so that the token goes to no other address.
            page = self.get(f"{path}?{page['next'].partition('?')[2]}")
            yield from page["results"]


def connect(project: str | None = None, *, sending: bool = False) -> Client:
    """`sending` is for commands that send transcripts, files or output from this machine."""
    client = Client(find_target(project, sending=sending))
    if project and not client.target.token.startswith(KEY_PREFIX):
        if (own := client.get("me")["project"]) != project:
            raise Invalid(f"The token belongs to the project {own}, not {project}.")
        if sending:
            _refuse_namesake(client.target)
    return client


def _refuse_namesake(target: Target) -> None:
    """A project's name alone must not choose the team's server over the one on this machine."""
    local, bound = local_server.find(), bound_login(load_logins())
    is_chosen = os.environ.get("GLEANWELL_URL", "").strip() or (bound and bound.url == target.url)
    if is_chosen or not local or local.url == target.url:
        return
    try:
        Client(Target(local.url, local.key, target.project)).get("me")
    except Problem:
        return
    raise Invalid(
        f"There is a project named {target.project} at {target.url}, and another at {local.url}."
        " Set GLEANWELL_URL to the server that you mean."
    )


def _type_of(response: Any) -> str:
    return str(response.headers.get("Content-Type", ""))
