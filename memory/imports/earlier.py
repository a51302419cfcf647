"""Tells whether an item is a piece of a rule: what an import made before items kept their headings and scope."""

import re

_SEPARATOR = re.compile(r"\n| > | / ")
_EDGES = re.compile(r"\A[\s<#/]*(?:(?:[-+*]|\d+[.)])\s+)?(?:\[[ xX]\] )?[*_]*|[\s>*_:：]+\Z")


def pieces_of(content: str) -> frozenset[str]:
    """Its lines and headings, without the marks that an import adds or takes away."""
    pieces = (_EDGES.sub("", " ".join(piece.split())) for piece in _SEPARATOR.split(content))
    return frozenset(filter(None, pieces))
