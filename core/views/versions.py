"""Which version a form names when it is drawn again."""

from django.forms import BaseForm
from django.http import HttpRequest

from core.versions import State, version_of
from core.views.base import version_seen


def version_to_carry(request: HttpRequest, form: BaseForm, state: State) -> str:
    """A form that comes back with a mistake keeps its old version, until it has shown what changed meanwhile."""
    has_shown_state = request.method != "POST" or hasattr(form, "changed_to")
    return version_of(state) if has_shown_state else version_seen(request)
