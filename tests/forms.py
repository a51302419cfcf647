"""Every button of every POST form in the templates, as the staged project draws it, and its line in forms.txt."""

import re
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from string import Template
from unittest import mock
from urllib.parse import parse_qsl, urljoin, urlsplit

import yaml
from bs4 import Tag
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.template.autoreload import reset_loaders
from django.template.loaders.filesystem import Loader
from django.test import Client
from django.urls import resolve

from tests.access.judging import undone
from tests.furnished import LAYOUTS
from tests.routes import calls
from tests.tabs import Tab

TABLE = Path(__file__).with_name("forms.txt")
FORM = re.compile(r"<form\b")
# A page is opened by the first of these who may. Between them they are shown every form.
WALKERS = "administrator", "owner", "outsider", "signed-out"
TEXT_FIELDS = "textarea, input:not([type]), input[type=text], input[type=search]"


@dataclass(frozen=True)
class Line:
    guard: str
    typed: dict


def read_table(stage):
    """Each line, by its template and label."""
    lines, template = {}, ""
    for text in TABLE.read_text().splitlines():
        if text.startswith(" "):
            label, guard, *rest = re.split("  +", Template(text).substitute(stage.names).strip())
            typed = yaml.safe_load(rest[0]) if rest and guard != "unshown" else {}
            lines[template, label] = Line(guard, typed)
        elif text and not text.startswith("#"):
            template = text
    return lines


def every_form():
    """As its template, and a label such as `form 2`."""
    return {
        (path.relative_to(settings.TEMPLATE_FOLDER).as_posix(), f"form {number}")
        for path in settings.TEMPLATE_FOLDER.rglob("*.html")
        for number, _ in enumerate(FORM.findall(path.read_text()), 1)
    }


@contextmanager
def forms_marked():
    """Meanwhile, each form on a page says which of `every_form` it is."""
    read = Loader.get_contents

    def read_and_mark(loader, origin):
        numbers = count(1)
        mark = f'<form data-template="{origin.template_name}" data-number="form {{}}"'
        return FORM.sub(lambda _: mark.format(next(numbers)), read(loader, origin))

    reset_loaders()
    try:
        with mock.patch.object(Loader, "get_contents", read_and_mark):
            yield
    finally:
        reset_loaders()


def source_of(form):
    return form["data-template"], form["data-number"]


@dataclass
class Button:
    tab: Tab
    tag: Tag
    form: Tag

    @cached_property
    def address(self):
        return self.tab.target_of(self.tag)

    @cached_property
    def name(self):
        """Its template, and its label without keys, titles or numbers."""
        words = "".join(text for text in self.tag.strings if text.parent.name not in ("kbd", "span"))
        return self.form["data-template"], re.sub(r"\d+|“.*”", "…", " ".join(words.split()))

    @cached_property
    def page(self):
        """The name of the URL that it posts to."""
        return resolve(urlsplit(self.address).path).url_name

    @property
    def identity(self):
        """One template may serve several addresses, and have the same label in several forms."""
        return self.name, source_of(self.form), self.page

    @property
    def is_htmx(self):
        return self.tag.has_attr("hx-post") or self.form.has_attr("hx-post")

    def typing(self, line):
        """What a person might put in the form."""
        drawn, typed = self.tab.fields_of(self.form, self.tag), {}
        for field in self.form.select(TEXT_FIELDS):
            if field.name == "textarea" or (field.has_attr("required") and not field.get("value")):
                typed[field["name"]] = f"{drawn[field['name']][0]} walked".strip()
        for box in self.tab.html.select("input[type=checkbox][name][value]"):
            if self.tab.form_of(box) is self.form and not drawn.get(box["name"], True):
                typed.setdefault(box["name"], box["value"])
        for name, value in line.typed.items():
            typed[name] = (
                Upload(value["file"], value["text"].encode()) if isinstance(value, dict) else str(value)
            )
        return typed


class Upload(SimpleUploadedFile):
    def read(self, *size):
        """From the start, as it is sent more than once."""
        self.seek(0)
        return self.file.read(*size)


def buttons_on(tab):
    for tag in tab.html.select("button:not([type=button], [disabled], [hidden], [formmethod=get])"):
        if (form := tab.form_of(tag)) and form.get("method") == "post":
            yield Button(tab, tag, form)


def pages(stage, unlisted):
    """One page of each kind: those of routes.txt, the `unlisted` with who opens each, and those that they link to."""
    due = [
        (call.path, next((name for name in WALKERS if name in call.allowed), None))
        for call in calls(stage)
        if call.method == "GET" and not getattr(resolve(urlsplit(call.path).path).func, "csrf_exempt", False)
    ]
    due = [*unlisted, *(page for page in due if page[1])]
    seen, browsers = {_kind_of(address) for address, _ in due}, defaultdict(_browser)
    for address, name in due:
        browsers[name].cookies.clear()
        browsers[name].cookies.load(stage.sessions.get(name, ""))
        with undone():
            tab = Tab(browsers[name], address)
        if tab.status == 200 and tab.response["Content-Type"].startswith("text/html"):
            _load_parts(tab)
            yield tab
            for link in tab.html.select("main a[href^='/p/acme/'], main a[href^='?']"):
                if (kind := _kind_of(target := urljoin(tab.address, link["href"]))) not in seen:
                    seen.add(kind)
                    due.append((target, name))


def _browser():
    return Client(headers={"Accept": "text/html"}, raise_request_exception=False)


def _load_parts(tab):
    for part in tab.html.select("div[hx-get][hx-trigger^=load]"):
        loaded = tab.client.get(part["hx-get"], headers={"HX-Request": "true"}, follow=True)
        part.append(Tab(tab.client, part["hx-get"], loaded).html)


def _kind_of(address):
    parts = urlsplit(address)
    return resolve(parts.path).route, *(pair for pair in parse_qsl(parts.query) if pair[0] in LAYOUTS)
