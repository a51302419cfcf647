"""Words by which one block of an instruction file leans on another.

They are only a net under the shapes, for blocks that look independent. They join blocks, and never cut.
"""

import re

_EARLIER = re.compile(r"(?i)\b(?:above|oben|obige\w*|ci-dessus|anteriores?|acima|выше)\b|上記|以上|上述")
_LATER = re.compile(
    r"(?i)\b(?:below|following|folgende\w*|suivante?s?|siguientes?|ниже|(?:of|do|avoid) these"
    r"|these (?:rules|instructions|guidelines|conventions)|only appl(?:y|ies)|appl(?:y|ies) (?:only|to|when))\b"
    r"|以下|下記|下列"
)
_QUALIFIER = re.compile(
    r"(?i)[\W_]*(?:(?:unless|except|exceptions?|otherwise|however|but|instead|also|then|else|or|these"
    r"|(?:if|when) (?:that|this|it|so|not)|only (?:do (?:this|that|so)|if|when|after)|(?:never|don't|do not) do"
    r" (?:this|that|so)|in (?:that|this) case|the (?:only |one )?exception|this (?:applies|does not|includes|means)"
    r"|ausnahmen?|außer|sonst|sauf|sinon|excepto|salvo|exceto|кроме|иначе)\b|ただし|例外|但是|否则)"
)


def points_back(text: str) -> bool:
    """Speaks of everything before it, as "All of the above is forbidden." does."""
    return bool(_EARLIER.search(text))


def points_on(text: str) -> bool:
    """Speaks of everything after it, as "Never do any of these." does."""
    return bool(_LATER.search(text))


def qualifies_previous(text: str) -> bool:
    """Limits or continues the block before it, as "Unless the user asks." does."""
    return bool(_QUALIFIER.match(text))
