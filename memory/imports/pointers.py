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
# The other case is not named in the first clause, so the block before names it.
_ALTERNATIVE = re.compile(
    r"(?i)(?:(?!\b(?:if|when|unless|not|never|avoid)\b|n['’]t\b)[^.,;:\n])*"
    r"\b(?:otherwise|instead(?! of)|(?:every|any)(?:where|thing) else|in (?:all )?other cases|for the rest)\b"
)
_FALLBACK = re.compile(r"(?i)[\W_]*(?:if|when)\b[^,:\n]*\b(?:the|that|this) (?:tool|command|script)\b(?! `)")
_CODE_SPAN = re.compile(r"`[^`\n]+`")
_SCOPE = re.compile(
    r"(?i)\b(?:these (?:rules|instructions|guidelines|conventions)|this (?:section|file|document))"
    r" (?:only )?appl(?:y|ies)\b"
)
_WHOLE_LIST = re.compile(
    r"(?i)\b(?:if|when|unless|until|provided|wenn|falls|si|если)[:：*_\s]*$"
    r"|\b(?:(?:all|both|one|either) of (?:these|the following)|as follows|in (?:this )?order(?! to)|these steps)\b"
)


def points_back(text: str) -> bool:
    """Speaks of everything before it, as "All of the above is forbidden." does."""
    return bool(_EARLIER.search(text))


def points_on(text: str) -> bool:
    """Speaks of everything after it, as "Never do any of these." does."""
    return bool(_LATER.search(text))


def qualifies_previous(text: str) -> bool:
    """Limits or continues the block before it, as "Unless the user asks." does."""
    return bool(
        _QUALIFIER.match(text) or _FALLBACK.match(text) or _ALTERNATIVE.match(_CODE_SPAN.sub("", text))
    )


def states_scope(text: str) -> bool:
    """Says where the rules around it hold, as "These rules apply to the API." does."""
    return bool(_SCOPE.search(text))


def needs_whole_list(text: str) -> bool:
    """Leads in to conditions, choices or steps, as "Deploy only when:" does. One of them alone would mislead."""
    return bool(_WHOLE_LIST.search(text))
