from django import template

from core.roles import Ability
from recurrence.queries import count_failing

register = template.Library()


@register.simple_tag(takes_context=True)
def count_repeated(context: template.Context) -> int:
    """For the queue's pages, which belong to a lower app."""
    actor = context["request"].actor
    return count_failing(actor) if actor.can(Ability.REVIEW) else 0
