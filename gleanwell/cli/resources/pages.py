"""Fetching a page that a person has just agreed to."""

import httpx2

from core.downloads import read_within
from core.errors import Unavailable
from gleanwell.checkout.shell import LARGEST_OUTPUT

FETCH_SECONDS, WHOLE_SECONDS = 30, 120


def fetch(url: str) -> bytes:
    """A redirect is not followed, as nobody agreed to where it leads."""

    try:
        with httpx2.stream("GET", url, timeout=FETCH_SECONDS) as response:
            if not response.is_success:
                moved = (
                    f", and points to {response.headers['Location']}"
                    if "Location" in response.headers
                    else ""
                )
                raise Unavailable(f"It answered {response.status_code}{moved}.")
            return read_within(response.iter_bytes(), LARGEST_OUTPUT, WHOLE_SECONDS)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Unavailable(f"Could not fetch it: {error or type(error).__name__}") from None
