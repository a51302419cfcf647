"""Keeps a search for a purged secret from storing it again as a gap.

Nobody says which words of a purged text were the secret. So its words that could be one are known for a while by
keyed digests, and whoever purged or erased leaves no gap while they check.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice

from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core.access import Actor
from core.clock import trusted_now
from core.models import Project
from knowledge.gaps.queries import KEPT_FOR
from knowledge.models import PurgedWord

SHORTEST_WORD, LONGEST_WORD = 8, 200
MOST_A_PURGE = 20_000
CHECKING = timedelta(hours=1)
_BETWEEN_PARTS = re.compile(r"""[=:,;@/\\"'`()<>\[\]{}]""")
_AROUND = """.,;:!?“”‘’"'`()<>[]{}"""


def remember_words(project: Project, texts: Iterable[str]) -> None:
    """The likeliest texts come first, as only so many words are kept."""
    words: set[str] = set()
    for word in (word for text in texts for word in _unusual_words(text)):
        words.add(word)
        if len(words) == MOST_A_PURGE:
            break
    PurgedWord.objects.bulk_create(PurgedWord(project=project, key=_key(project, word)) for word in words)


def holds_purged_word(project: Project, query: str) -> bool:
    keys = [_key(project, word) for word in islice(_unusual_words(query), 500)]
    return PurgedWord.objects.filter(project=project, key__in=keys).exists()


def is_checking_a_purge(actor: Actor) -> bool:
    recent = actor.project.audit_events.filter(user=actor.user, created_at__gt=timezone.now() - CHECKING)
    return recent.filter(Q(action__startswith="purged ") | Q(action="erased a text")).exists()


def forget_old_words() -> None:
    PurgedWord.objects.filter(purged_at__lte=trusted_now() - KEPT_FOR).delete()


def _unusual_words(text: str) -> Iterator[str]:
    """Digests of plain words could be read back with a dictionary, and would hide real gaps."""
    for chunk in text.casefold().split():
        if len(chunk) >= SHORTEST_WORD and not chunk.isalpha():
            words = {part.strip(_AROUND) for part in (chunk, *_BETWEEN_PARTS.split(chunk))}
            yield from (
                word for word in words if SHORTEST_WORD <= len(word) <= LONGEST_WORD and not word.isalpha()
            )


def _key(project: Project, word: str) -> str:
    return salted_hmac(
        f"purged word {project.id}", word.encode(errors="replace"), algorithm="sha256"
    ).hexdigest()[:16]
