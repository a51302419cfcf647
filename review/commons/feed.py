"""The signed feed of a commons: writing a page of ours, and fetching and checking one of another's."""

import json
from dataclasses import dataclass
from typing import Any

import httpx2

from core import signing
from core.downloads import read_within
from core.errors import Invalid, TooLarge, Unavailable
from core.identities import COMMONS, chain_of
from knowledge.models import Publication
from knowledge.trust import Trust, commons_trust_of
from review.commons.queries import the_commons

ENTRIES_A_PAGE = 100
LARGEST_PAGE = 32 * 2**20
TIMEOUT_SECONDS, WHOLE_SECONDS = 20, 120


@dataclass(frozen=True)
class FeedPage:
    """Its own signature has been checked. Each entry's is still to be."""

    # The commons' keys, oldest first.
    keys: list[str]
    space: str
    until: int
    more: bool
    entries: list[dict[str, Any]]

    @property
    def key(self) -> str:
        return self.keys[-1]

    def check(self, entry: dict[str, Any]) -> None:
        context = "retirement" if entry["retirement"] else "claim"
        body = signing.verify(context, entry[context])
        if body["author"] not in self.keys or (context == "claim" and body["scope"]["space"] != self.space):
            raise Invalid(f"The feed holds a {context} that is not its commons' own.", code="bad_signature")


def write_page(after: int) -> dict[str, Any]:
    changed = Publication.objects.filter(change__gt=after).order_by("change")
    found = list(changed.select_related("claim", "retirement")[: ENTRIES_A_PAGE + 1])
    shown = found[:ENTRIES_A_PAGE]
    trust = commons_trust_of(one for one in shown if not one.retirement)
    keys, signer = chain_of(COMMONS)
    page = signer.sign(
        "feed",
        space=the_commons().space,
        after=after,
        until=shown[-1].change if shown else after,
        more=len(found) > len(shown),
        entries=[_entry(one, trust.get(one.id)) for one in shown],
        issued_at=signing.timestamp(),
    )
    return {"keys": keys, "page": page}


def fetch_page(url: str, after: int) -> Any:
    """Only the address that the administrator gave is called: no redirect is followed."""
    try:
        with httpx2.stream(
            "GET", url, params={"after": after}, timeout=TIMEOUT_SECONDS, trust_env=url.startswith("https:")
        ) as response:
            if response.status_code != 200:
                raise Unavailable(
                    f"{url} answered {response.status_code}. Is that its feed, and is its commons public?",
                    code="feed_unavailable",
                )
            return json.loads(read_within(response.iter_bytes(), LARGEST_PAGE, WHOLE_SECONDS))
    except TooLarge as problem:
        raise Invalid(f"A page of {url} was refused. {problem.detail}", code="bad_feed") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Unavailable(
            f"Could not reach {url} ({type(error).__name__}).", code="feed_unavailable"
        ) from None
    except (ValueError, RecursionError):
        raise Invalid(
            f"{url} is not a Gleanwell feed. Those end in /commons/feed.", code="bad_feed"
        ) from None


def read_page(document: Any, pinned: str, after: int) -> FeedPage:
    if not isinstance(document, dict):
        raise Invalid("That is not a Gleanwell feed.", code="bad_feed")
    keys = signing.keys_in(document.get("keys"), pinned)
    page = signing.verify("feed", document.get("page"))
    if page["author"] != keys[-1]:
        raise Invalid("The feed is not signed by its commons' latest key.", code="bad_signature")
    if page["after"] != after or page["until"] < after + page["more"]:
        raise Invalid("The feed answered with another page than was asked for.", code="bad_feed")
    return FeedPage(keys, page["space"], page["until"], page["more"], page["entries"])


def _entry(publication: Publication, trust: Trust | None) -> dict[str, Any]:
    retirement = publication.retirement
    return {
        "id": str(publication.id),
        "claim": None if retirement else publication.claim.envelope,
        "retirement": retirement.envelope if retirement else None,
        "purged": not publication.claim.body,
        "corroborations": trust.corroborations if trust else 0,
        "contradictions": trust.contradictions if trust else 0,
    }
