from datetime import datetime
from typing import Any

from django import template
from django.forms import BaseForm
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

from core.local_server import own_command
from core.text import MOST_COUNTED
from core.versions import State, version_of

register = template.Library()


@register.simple_tag(takes_context=True)
def page_url(context: template.Context, name: str, *arguments: Any) -> str:
    """Like `url`, for a page inside the current project."""
    return reverse(name, args=[context["request"].actor.project.slug, *arguments])


@register.simple_tag
def version(state: State, row: object = "") -> str:
    """A hidden field that names the version on screen, for `version_seen`. `row` is for a form of several."""
    return format_html('<input type="hidden" name="version{}" value="{}">', row, version_of(state))


@register.simple_tag
def first_version(form: BaseForm) -> str:
    """What was typed hides the present state. So a form names the version typed over, until it shows what changed."""
    typed = form.data or form.initial
    first = typed.get("first_version") or typed.get("version")
    if not first or hasattr(form, "changed_to"):
        return ""
    return format_html('<input type="hidden" name="first_version" value="{}">', first)


@register.filter
def ago(moment: datetime) -> str:
    recent = (timezone.now() - moment).total_seconds() < 60
    words = "just now" if recent else f"{timesince(moment, depth=1)} ago"
    exact = f"{moment:%Y-%m-%d %H:%M} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def capped(count: int) -> str:
    return f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count)


@register.simple_tag(takes_context=True)
def nav_link(context: template.Context, name: str, label: str, exact: bool = False) -> str:
    """A link to a project page, marked while that page, or one under it, is shown."""
    url, here = page_url(context, name), context["request"].path
    if here == url or (not exact and here.startswith(f"{url}/")):
        return format_html('<a href="{}" aria-current="page">{}</a>', url, label)
    return format_html('<a href="{}">{}</a>', url, label)


@register.inclusion_tag("parts/command.html", takes_context=True)
def command(context: template.Context, arguments: str) -> dict[str, str]:
    """A `gleanwell` command for the current project, ready to copy."""
    request = context["request"]
    is_here = request.get_host().rpartition(":")[0] in ("127.0.0.1", "localhost")
    return {
        "text": f"{own_command() if is_here else 'gleanwell'} {arguments} --project {request.actor.project.slug}"
    }
