"""Finds what an edit took out of a wording that may be private: a password, name, host or number.

Imports no Django. It errs towards finding too much, as a quote that it holds back can be shown again.
"""

import re
from collections.abc import Iterable, Iterator

# Scripts without spaces or capitals give no sign of a name, so any two characters that were taken out count.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\s{_UNSPACED}，。、：；（）「」=,;()\[\]<>|—]+)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_AROUND = "\"'`“”‘’«»*.:!?…"
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
# In a sentence about these, any word may be the secret.
_SECRETS = re.compile(
    r"pass(?:word|phrase|code|wort|wd)|\b(?:pass|pwd?|pin|keys?|tokens?|creds?)\b"
    r"|\b(?:log|sign)(?:ging|ing)?[ -]?(?:in|on)(?:to)?\b"
    r"|secret|credential|unlock|authenticat|code ?(?:word|name)|kennwort|mot de passe|contraseña|senha|пароль",
    re.IGNORECASE,
)
# A word this near to one of these may be a name, even in lower case.
_NEAR = 2
_NAMING = frozenset(
    """account ask box bucket called client cluster code contact customer database db domain email host hostname
    machine name named network node ping project server ssh ssid tell tenant user username vpn wifi""".split()  # noqa: SIM905
)
# Never names, though a sentence may begin with them.
_COMMON = frozenset(
    """a about add after all also always an and any are as at avoid be because before both but by call can cannot check
    connect could deploy do does don't each ensure every first for from get has have here how i if in install instead
    into is it it's its just keep log make may must my never no nor not note now of on once only or our please prefer
    put remember run set should so stop than that the their them then there these they this those to try under unless
    until up use used uses using via was we we're were what when whenever where which while who will with without would
    write you your""".split()  # noqa: SIM905
)


def removed_particulars(before: str, after: str) -> set[str]:
    """In lower case."""
    kept = _words_in(after)
    return {word for word in _particulars_in(before) if word not in kept}


def holds_any(text: str, particulars: Iterable[str]) -> bool:
    """Also as part of a longer token, as a password stands in a URL."""
    text = text.casefold()
    return any(re.search(_whole(word), text) for word in particulars if word in text)


def gives_away(quote: str, before: str, after: str) -> bool:
    """Whether the quote still holds a particular that the edit took out. Either text may show that it is one."""
    removed = (_words_in(before) - _words_in(after)) & set(_particulars_in(quote))
    return bool(removed) or holds_any(quote, removed_particulars(before, after))


def _particulars_in(text: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(text):
        tokens, is_about_secrets = _tokens_in(sentence), bool(_SECRETS.search(sentence))
        words = [token.strip(_AROUND).casefold() for token in tokens]
        for place, (token, word) in enumerate(zip(tokens, words, strict=True)):
            if not any(map(str.isalnum, word)) or word in _COMMON | _NAMING or _SECRETS.fullmatch(word):
                continue
            is_named = not _NAMING.isdisjoint(words[max(place - _NEAR, 0) : place + _NEAR + 1])
            if is_about_secrets or is_named or _stands_out(token):
                yield word
                # A model may write "user:password" for what was said as two words.
                yield from (part for part in re.split("[:@/]", word) if part != word and len(part) > 5)


def _stands_out(token: str) -> bool:
    """It is in quotes, or has a digit, a sign or a capital, or its script has no lower case."""
    word = token.strip(_AROUND)
    return token[0] in "\"'`“‘«" or not _PLAIN_WORD.fullmatch(word) or not word.islower()


def _tokens_in(text: str) -> list[str]:
    return [pair or token for pair, token in _TOKEN.findall(text)]


def _words_in(text: str) -> set[str]:
    words = {token.strip(_AROUND).casefold() for token in _tokens_in(text)}
    return words | {part for word in words for part in re.split("[:@/]", word)}


def _whole(word: str) -> str:
    """Not inside a longer word, where "Ann" would be found in "cannot"."""
    return rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])"
