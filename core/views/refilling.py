"""Puts what was typed back into a freshly drawn page."""

from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup, Tag
from django.http import QueryDict

UNTYPED = ("hidden", "submit", "file")


class DrawnPage:
    def __init__(self, html: bytes, address: str) -> None:
        self.html = BeautifulSoup(html.decode(), "html.parser")
        self.refilled: Tag | None = None
        # The browser will show this page at the address that the form was sent to.
        for form in self.html.find_all("form"):
            form["action"] = urljoin(address, str(form.get("action", "")))
        for body in self.html.find_all("body"):
            body["data-address"] = address

    def __str__(self) -> str:
        return str(self.html)

    def refill(self, path: str, sent: QueryDict, *, keep_version: bool) -> bool:
        """Whether the page still has the form that was sent to `path`, and that form has anything to type in."""
        forms = [form for form in self.html.select("form[method=post]") if path in self._targets_of(form)]
        form = max(forms, key=lambda form: self._likeness(form, sent), default=None)
        if form is None or not any(_is_typed(control) for control in self._controls_of(form)):
            return False
        left = {name: list(values) for name, values in sent.lists()}
        for control in self._controls_of(form):
            if _is_typed(control):
                _fill(control, left.get(str(control["name"]), []))
            elif keep_version and control["name"] == "version":
                # What was typed hides the new state, so saving it must still count as made from the old state.
                _fill(control, left.get("first_version") or left.get("version", []))
        for holder in (form, *form.parents):
            if holder.name == "details":
                holder["open"] = ""
            del holder["hidden"]
        self.refilled = form
        return True

    def add_notice(self, html: str) -> None:
        notice = BeautifulSoup(html, "html.parser")
        if self.refilled:
            self.refilled.insert_before(notice)
        elif main := self.html.find("main"):
            main.insert(0, notice)

    def _controls_of(self, form: Tag) -> list[Tag]:
        outside = self.html.find_all(form=str(form["id"])) if form.get("id") else []
        controls = [*form.select("input, textarea, select, button"), *outside]
        return [control for control in controls if control.get("name")]

    def _targets_of(self, form: Tag) -> set[str]:
        addresses = [form["action"], *(button["formaction"] for button in form.select("[formaction]"))]
        return {urlsplit(str(address)).path for address in addresses}

    def _likeness(self, form: Tag, sent: QueryDict) -> tuple[int, int]:
        """Forms that share an address differ in their fields, or in the values of hidden fields and buttons."""
        controls = self._controls_of(form)
        names = {str(control["name"]) for control in controls}
        fixed = {(str(tag["name"]), tag.get("value", "")) for tag in controls if not _is_typed(tag)}
        return len(names & set(sent)), sum(value in sent.getlist(name) for name, value in fixed)


def _is_typed(control: Tag) -> bool:
    return control.name != "button" and control.get("type") not in UNTYPED


def _fill(control: Tag, values: list[str]) -> None:
    if control.name == "select":
        for option in control.find_all("option") if values else ():
            _switch(option, "selected", option.get("value", option.text) in values)
    elif control.get("type") in ("checkbox", "radio"):
        _switch(control, "checked", control.get("value", "on") in values)
    elif values and control.name == "textarea":
        # Browsers drop a newline that follows the opening tag.
        control.string = f"\n{values.pop(0)}"
    elif values and "password" not in control["name"]:
        control["value"] = values.pop(0)


def _switch(tag: Tag, attribute: str, on: bool) -> None:
    if on:
        tag[attribute] = ""
    else:
        del tag[attribute]
