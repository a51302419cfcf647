"""A browser tab without the browser. It sends a page's forms as they were drawn, however old the page is."""

from functools import cached_property
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup


class Tab:
    def __init__(self, client, address, response=None):
        self.client = client
        self.response = response or client.get(address, follow=True)
        self.status = self.response.status_code
        self.address = address
        for location, _ in self.response.redirect_chain:
            self.address = urljoin(self.address, location)

    @cached_property
    def html(self):
        return BeautifulSoup(self.response.getvalue(), "html.parser")

    @property
    def text(self):
        return words_in(self.html)

    def press(self, label, near="", **typed):
        """The tab that results from pressing the first such button, in a form whose markup holds `near`."""
        for button in self.html.find_all("button"):
            form = self.form_of(button)
            if form and words_in(button).startswith(label) and near in str(form):
                return self.submit(button, **typed)
        raise AssertionError(f"No button {label!r} on {self.address}: {self.text}")

    def submit(self, button, **typed):
        form = self.form_of(button)
        address = self.target_of(button)
        fields = self.fields_of(form, button) | typed
        is_post = form.get("method") == "post" or form.get("hx-post") or button.get("hx-post")
        if is_post:
            response = self.client.post(address, fields, follow=True, headers={"Referer": self.url})
        else:
            response = self.client.get(urlsplit(address).path, fields, follow=True)
        return Tab(self.client, address, response)

    def target_of(self, button):
        form = self.form_of(button)
        target = (
            button.get("formaction") or button.get("hx-post") or form.get("hx-post") or form.get("action")
        )
        return urljoin(self.address, target or "")

    @property
    def url(self):
        return urljoin("http://testserver", self.address)

    def form_of(self, element):
        return self.html.find(id=element["form"]) if element.get("form") else element.find_parent("form")

    def fields_of(self, form, button):
        fields = {}
        for control in self.html.find_all(["input", "textarea", "select", "button"], attrs={"name": True}):
            is_sent = control.name != "button" or control is button
            if is_sent and self.form_of(control) is form and not control.has_attr("disabled"):
                fields.setdefault(control["name"], []).extend(values_of(control))
        return fields


def values_of(control):
    if control.name == "textarea":
        return [control.text.removeprefix("\n")]
    if control.name == "select":
        options = control.select("option[selected]") or control.select("option")[:1]
        return [option.get("value", option.text) for option in options]
    if control.get("type") in ("checkbox", "radio"):
        return [control.get("value", "on")] if control.has_attr("checked") else []
    return [] if control.get("type") == "file" else [control.get("value", "")]


def words_in(element):
    return " ".join(element.get_text(" ").split())
