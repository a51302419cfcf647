"""Looking at resources from this checkout, and telling the server what they hold."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from core.errors import Invalid, NotFound, Problem, TooLarge, Unavailable
from gleanwell.checkout import shell
from gleanwell.checkout.files import Repository
from gleanwell.checkout.git import checkout_root
from gleanwell.cli.client import Client
from gleanwell.cli.output import at_terminal, say, warn
from gleanwell.cli.resources.pages import fetch
from memory import uris

COMMAND_SECONDS = 120


class Tracker:
    def __init__(self, client: Client) -> None:
        self.client, self.repository = client, Repository(checkout_root())

    def named(self, uri: str) -> str:
        """A path as it was typed in the working directory, from the repository's top."""
        is_file = uris.kind_of(uri) == uris.Kind.FILE
        return uris.checked(self.repository.relative(str(Path.cwd() / uris.plain(uri))) if is_file else uri)

    def find(self, uri: str) -> Any:
        named = self.named(uri)
        if not (found := [one for one in self.client.list_all("resources", q=named) if one["uri"] == named]):
            raise NotFound(f"{named} is no resource. `gleanwell resources list` shows them.")
        return found[0]

    def sighting(self, uri: str, refresh: str) -> dict[str, Any]:
        kind = uris.kind_of(uri)
        if kind == uris.Kind.FILE:
            return self.repository.sighting(uri)
        if kind == uris.Kind.URL and not refresh:
            return uris.sighting_of(fetch(uri))
        if kind == uris.Kind.OTHER and not refresh:
            raise Invalid("Say how to get it, with --refresh COMMAND.")
        command = refresh or uri.removeprefix(uris.COMMAND)
        done = shell.run(command, self.repository.root, COMMAND_SECONDS, with_errors=False)
        if done.status is None:
            raise Unavailable("The command ran out of time.")
        if done.status:
            raise Unavailable(f"The command exited {done.status}.")
        if not done.is_whole:
            raise TooLarge(f"The command printed more than {shell.LARGEST_OUTPUT // 2**20} MiB.")
        return uris.sighting_of(done.output)

    def look_again(self, allowed: list[str]) -> tuple[list[dict[str, Any]], int]:
        """Entries for the known resources, and how many pages and commands failed."""
        entries, failed = [], 0
        for resource in self.client.list_all("resources"):
            uri, is_file = resource["uri"], resource["kind"] == uris.Kind.FILE
            if is_file and resource["repository"] not in ("", self.repository.name):
                continue
            if not is_file and not _agreed(uri, resource["refresh"], allowed):
                continue
            try:
                seen = self.sighting(uri, resource["refresh"])
                entries.append({"uri": uri, **(seen if resource["keeps_text"] else {"hash": seen["hash"]})})
            except NotFound:
                if resource["hash"]:
                    entries.append({"uri": uri, "hash": uris.GONE})
            except Problem as problem:
                warn(f"Not refreshed: {uri}: {problem.detail}")
                failed += not is_file
        return entries, failed

    def untracked(self) -> list[dict[str, Any]]:
        """Entries for the files that items refer to, and that are no resource yet."""
        entries = []
        for uri in self.client.get("resources/untracked")["uris"]:
            # A ref may name something that is no file here.
            with suppress(Problem):
                if uris.plain(uri) == uri:
                    entries.append({"uri": uri, "hash": self.repository.sighting(uri)["hash"]})
        return entries

    def save(self, entries: list[Any], *, quiet: bool) -> Counter[str]:
        results = self.client.post_batch("resources", "resources", entries, repository=self.repository.name)
        for entry, result in zip(entries, results, strict=True):
            if not quiet or result["status"] in ("changed", "error"):
                tell = warn if result["status"] == "error" else say
                tell(f"{result['status'].capitalize()}: {entry['uri']}  {result['detail']}".rstrip())
        return Counter(result["status"] for result in results)


def _agreed(uri: str, refresh: str, allowed: list[str]) -> bool:
    if not refresh and uris.kind_of(uri) == uris.Kind.OTHER:
        return False
    action = refresh or uri.removeprefix(uris.COMMAND)
    if action in allowed:
        return True
    if not at_terminal():
        warn(f"Skipped, as it needs your agreement (--allow): {action}")
        return False
    is_fetch = not refresh and uris.kind_of(uri) == uris.Kind.URL
    say(f"\n{action}")
    return typer.confirm("Fetch this?" if is_fetch else "Run this on your machine?")
