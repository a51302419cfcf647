"""Follows a project's links, in the test's own process."""

import html
import io
import re
from collections import Counter
from urllib.parse import urljoin, urlsplit
from zipfile import ZipFile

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


def text_in(response):
    """A reply's text. A download is unpacked, since compression would hide what it holds."""
    content = response.getvalue()
    if response.get("Content-Type") != "application/zip":
        return content.decode()
    with ZipFile(io.BytesIO(content)) as archive:
        return "\n".join(f"{name}\n{archive.read(name).decode()}" for name in archive.namelist())
