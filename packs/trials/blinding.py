"""Takes out of an answer whatever tells a judge that the agent had been given a pack. Imports no Django.

Both sides' answers go through it. The advice stays, and only the credit for it goes.
"""

import re

from core.marks import DELIVERED

_KINDS = (
    r"(?:knowledge(?: base| pack)?|pack|rendering|notes?|guidelines?|guidance|conventions?|rules?|context|"
    r"instructions?|lessons?|memory|items?|polic(?:y|ies)|preferences?|standards?|practices?|documentation|docs)"
)
_GIVEN = r"(?:provided|given|supplied|attached|loaded|above|shared|approved|known|established)"
_SOURCE = (
    rf"(?:(?:the|your|our|this|that|these|those|my) )?(?:(?:{_GIVEN}|team(?:['’]s)?|project(?:['’]s)?|"
    rf"gleanwell|context) ){{0,3}}{_KINDS}\b(?: (?:I (?:was|have been) |you )?(?:{_GIVEN}|gave me))?"
)
_TOLD = r"(?:stated|noted|described|mentioned|specified|required|outlined|documented|recommended|written)"
_SAYS = r"(?:say|state|note|mention|specif(?:y|ie)|require|recommend|suggest|indicate|tell|advise)s?"
_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_TELLS = re.compile(
    "|".join(
        [
            rf"(?:<!-- )?{DELIVERED}(?: -->)?",
            rf"[(\[]?(?:see |per )?item:? {_ID}[)\]]?|[(\[]{_ID}[)\]]",
            rf"\b(?:according to|as per|(?<!one )per|based on|in line with|in accordance with|going by|"
            rf"as {_TOLD} (?:in|by)|(?<!the )following) (?:{_SOURCE}|what (?:the|our) team has learned)"
            # Not "the context length", which is something else.
            r"(?:[,:]|(?=[.;)]|$| (?:I|we|you|that|to|of|for|on)\b))",
            rf"(?:\bas )?\b(?=the |your |our |this |these |my ){_SOURCE} {_SAYS}\b(?: me| us)?(?: that| to)?[,:]?",
            rf"\b(?:from|in) (?:the|your|this) (?:{_GIVEN} {_KINDS}|(?:knowledge |context )?pack|knowledge base|"
            rf"team['’]s {_KINDS})\b(?! files?)[,:]?",
        ]
    ),
    re.I,
)
_CUT = "\0"


def blind(answer: str) -> str:
    """The sentence is mended too, as a stray comma or a small first letter would tell as much."""
    text = _TELLS.sub(_CUT, answer)
    text = re.sub(rf"(^|[.!?] |\n){_CUT}[{_CUT} ,:]*(.?)", lambda cut: cut[1] + cut[2].upper(), text)
    text = re.sub(rf"\({_CUT}+\)", _CUT, text)
    text = re.sub(rf",? ?{_CUT}[{_CUT} ]*+([.;!?]|$)", r"\1", text)
    return re.sub(rf" ?{_CUT}[{_CUT} ]*", " ", text).strip()
