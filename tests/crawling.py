"""Follows a project's links, in the test's own process."""

import html
import re
from collections import Counter
from urllib.parse import urljoin, urlsplit

from django.urls import resolve


def crawl(person, each=2):
    """The size of every page that links lead to, by address. Of pages that share a view, only the first few."""
    root = f"/p/{person.actor.project.slug}/"
    due, sizes, visits = [f"{root}overview"], {}, Counter()
    for address in due:
        view = resolve(urlsplit(address).path).func
        if address in sizes or visits[view] >= each:
            continue
        visits[view] += 1
        response = person.browser.get(address, follow=True)
        assert response.status_code < 500, address
        content = response.getvalue()
        sizes[address] = len(content)
        links = (
            urljoin(address, html.unescape(link))
            for link in re.findall('href="([^"#]+)', content.decode(errors="replace"))
        )
        due += [link for link in links if link.startswith(root)]
    return sizes
