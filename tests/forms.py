"""Every button of every POST form that the staged project's pages show, and what tests/forms.txt says of it."""

import json
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl, urljoin, urlsplit

import yaml
from bs4 import Tag
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import resolve

from tests.access.judging import undone
from tests.furnished import LAYOUTS
from tests.routes import calls
from tests.tabs import Tab, words_in

TABLE = Path(__file__).with_name("forms.txt")
LINE = re.compile(r"(?P<kind>\w+) +(?P<pattern>\S.*?)  +(?P<rest>\S.*)")
# Between them, these people are shown every form.
WALKERS = "administrator", "owner", "reviewer", "outsider", "signed-out"
TEXT_FIELDS = "textarea, input:not([type]), input[type=text], input[type=search]"
CHAT = json.dumps([{"role": "user", "content": "Use pnpm."}, {"role": "assistant", "content": "Yes."}])


class Table:
    def __init__(self, stage):
        lines = [line for line in TABLE.read_text().splitlines() if line and not line.startswith("#")]
        self.lines = [LINE.fullmatch(Template(line).substitute(stage.names)).groups() for line in lines]
        self.unused = {line for line in self.lines if line[0] != "open"}

    def says(self, kind, name):
        """The rest of the first line of that kind that matches the name, or None."""
        for line in self.lines:
            if line[0] == kind and fnmatchcase(name, line[1]):
                self.unused.discard(line)
                return line[2]
        return None


@dataclass
class Button:
    tab: Tab
    tag: Tag

    @property
    def form(self):
        return self.tab.form_of(self.tag)

    @property
    def address(self):
        return self.tab.target_of(self.tag)

    @property
    def route(self):
        return resolve(urlsplit(self.address).path).route

    @property
    def name(self):
        """As in `knowledge/ID/edit: Save`."""
        label = "".join(text for text in self.tag.strings if text.parent.name not in ("kbd", "span"))
        return f"{short(self.route)}: {re.sub(r'[0-9]+', 'N', ' '.join(label.split()))}"

    @property
    def is_htmx(self):
        return self.tag.has_attr("hx-post") or self.form.has_attr("hx-post")

    def typing(self, table):
        """What a person might put in the form."""
        typed = {}
        for field in self.form.select(TEXT_FIELDS):
            drawn = words_in(field) or field.get("value", "")
            if field.name == "textarea" or (field.has_attr("required") and not drawn):
                typed[field["name"]] = f"{drawn} walked".strip()
        for box in self.tab.html.select("input[type=checkbox][name][value]"):
            if self.tab.form_of(box) is self.form and not self.form.select(
                f"[name='{box['name']}'][checked]"
            ):
                typed.setdefault(box["name"], box["value"])
        for field in self.form.select("input[type=file]"):
            typed[field["name"]] = Upload("chat.json", CHAT.encode())
        given = yaml.safe_load(table.says("type", self.name) or "{}")
        for name, value in given.items():
            typed[name] = Upload(value["file"], value["text"].encode()) if isinstance(value, dict) else value
        return typed


class Upload(SimpleUploadedFile):
    def read(self, *size):
        """From the start, as it is sent more than once."""
        self.seek(0)
        return self.file.read(*size)


def short(route):
    return re.sub(r"<[^>]+>", "ID", route.removeprefix("p/<slug:slug>/"))


def buttons_on(tab):
    for tag in tab.html.find_all("button"):
        form = tab.form_of(tag)
        is_pressable = tag.get("type") != "button" and not (
            tag.has_attr("disabled") or tag.has_attr("hidden")
        )
        if form and is_pressable and form.get("method") == "post" and tag.get("formmethod") != "get":
            yield Button(tab, tag)


def is_page(call):
    return not getattr(resolve(urlsplit(call.path).path).func, "csrf_exempt", False)


def pages(stage, table):
    """Each page of routes.txt, and each other kind of page that links lead to, as each walker sees it."""
    listed = [call for call in calls(stage) if call.method == "GET" and is_page(call)]
    seen = {kind_of(call.path) for call in listed}
    due = [(call.path, [name for name in WALKERS if name in call.allowed]) for call in listed]
    due += [(address, [name]) for kind, address, name in table.lines if kind == "open"]
    for address, names in due:
        # Inside the project, the administrator and the owner see all that there is to press.
        for name in names[:2] if address.startswith("/p/") else names:
            with undone():
                tab = Tab(browser_of(stage, name), address)
            if tab.status == 200 and tab.response["Content-Type"].startswith("text/html"):
                yield tab
                for link in tab.html.select("main a[href^='/p/acme/'], main a[href^='?']"):
                    if kind_of(target := urljoin(tab.address, link["href"])) not in seen:
                        seen.add(kind_of(target))
                        due.append((target, [name]))


def browser_of(stage, name):
    browser = Client(headers={"Accept": "text/html"}, raise_request_exception=False)
    browser.cookies.load(stage.sessions.get(name, ""))
    return browser


def kind_of(address):
    parts = urlsplit(address)
    return resolve(parts.path).route, *(pair for pair in parse_qsl(parts.query) if pair[0] in LAYOUTS)
