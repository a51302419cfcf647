"""Pulling from a server, for the command and for the hook."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from core.errors import Invalid
from core.files import replace_content
from core.text import tokens_in
from gleanwell.cli.client import Client
from knowledge.mirror import block, unreviewed
from knowledge.mirror import pull as mirror
from knowledge.mirror.documents import LOCAL
from knowledge.mirror.pull import Plan, Snapshot


@dataclass(frozen=True)
class Puller:
    client: Client
    # Writes nothing, and is not recorded as served.
    only_check: bool = False

    def approved(self, folder: Path) -> Plan:
        act = mirror.check if self.only_check else mirror.pull
        return act(folder, partial(self._snapshot, local=False), source=self._source)

    def unreviewed(self, folder: Path) -> Plan:
        fetch = partial(self._snapshot, local=True)
        if self.only_check:
            return mirror.check(folder / LOCAL, fetch, source=self._source)
        return unreviewed.pull_local(folder, fetch, source=self._source)

    def into(self, path: Path, budget: int, tags: list[str]) -> bool:
        """Whether the file's block was out of date."""
        room = budget - tokens_in(block.frame("").decode())
        reply = self.client.get("instructions", token_budget=room, tag=tags, peek=self.only_check)
        content = block.with_block(path, reply["markdown"])
        if content is not None and not self.only_check:
            replace_content(path, content)
        return content is not None

    @property
    def _source(self) -> str:
        target = self.client.target
        return " ".join((target.url, target.project, target.token))

    def _snapshot(self, etag: str, *, local: bool) -> Snapshot | None:
        asked = {"since": etag, "local": local, "peek": self.only_check}
        response = self.client.request(
            "GET",
            "snapshot",
            params={name: value for name, value in asked.items() if value},
            headers={"If-None-Match": etag} if etag else {},
        )
        if response.status_code == 304:
            return None
        try:
            return Snapshot.from_reply(response.json(), response.headers.get("ETag", ""), approved=not local)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise Invalid(
                f"This version cannot read the snapshot from {self.client.target.url} ({error!r}). "
                "Nothing changed."
            ) from None
