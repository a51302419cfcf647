"""Differences between two rules that a model overlooks, and that merging the two would lose."""

import re

from knowledge.scope import scope_in
from memory.imports.earlier import pieces_of

_CODE = re.compile(r"`[^`\n]+`|(?<![\w-])--?[A-Za-z][\w-]*")


def differ_in_scope_or_code(first: str, second: str) -> bool:
    """As `-d` does from `-D`."""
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
