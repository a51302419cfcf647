"""A result's figures, which are in thousandths, for people."""

from django import template

register = template.Library()


@register.filter
def share(thousandths: int) -> str:
    # Rounding must not make a near miss look whole.
    return f"{min(round(thousandths / 10), 100 if thousandths == 1000 else 99)}%"


@register.filter
def points(thousandths: int) -> str:
    return f"{thousandths / 10:+.1f}".replace("-", "\N{MINUS SIGN}")


@register.filter
def along(thousandths: int) -> str:
    """Where a difference lies on an axis from -1 to 1."""
    return f"{50 + thousandths / 20:.1f}%"
