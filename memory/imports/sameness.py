"""Comparing imported rules by their parts: the scope, the headings, the code and the rule's own words."""

import re

from knowledge.scope import ONLY, scope_in
from memory.imports.scopes import ABOUT

_CODE = re.compile(r"`[^`\n]+`|(?<![\w-])--?[A-Za-z][\w-]*")
_SEPARATOR = re.compile(r"\n| > | / ")
_EDGES = re.compile(r"\A[\s<#/]*(?:(?:[-+*]|\d+[.)])\s+)?(?:\[[ xX]\] )?[*_]*|[\s>*_:：]+\Z")
_CONTEXT = re.compile(rf"\A(?:(?:(?:{ONLY}|{ABOUT}).*|.*[:：][*_]*)\n+)+")


def pieces_of(content: str) -> frozenset[str]:
    """The lines and headings, without the marks that an import adds or takes away."""
    pieces = (_EDGES.sub("", " ".join(piece.split())) for piece in _SEPARATOR.split(content))
    return frozenset(filter(None, pieces))


def without_context(content: str) -> str:
    """What follows the scope, the headings and any lead-in that ends in a colon."""
    return _CONTEXT.sub("", content)


def differ_in_scope_or_code(first: str, second: str) -> bool:
    """A model overlooks both, and takes `-d` for `-D`."""
    ours, theirs = ({code.strip("`") for code in _CODE.findall(text)} for text in (first, second))
    in_case = {code.lower() for code in ours - theirs} & {code.lower() for code in theirs - ours}
    return scope_in(first) != scope_in(second) or bool(in_case)


def differ_in_context(first: str, second: str) -> bool:
    """The same words, or nearly, under other headings. "Do" and "Don't" are told apart by nothing else."""
    (our_context, ours), (their_context, theirs) = (_split(text) for text in (first, second))
    shared = len(ours & theirs)
    if pieces_of(second) < pieces_of(first):
        return True
    return our_context != their_context and shared * 4 >= min(len(ours), len(theirs)) * 3


def _split(content: str) -> tuple[list[str], set[str]]:
    """The words before the last line, and the words of the last line."""
    context, _, rule = content.casefold().rpartition("\n")
    return context.split(), set(re.findall(r"\w+", rule))
