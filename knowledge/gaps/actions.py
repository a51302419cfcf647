"""Noting, sharing, dismissing and forgetting gaps."""

import unicodedata

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core import erasures
from core.access import Actor
from core.clock import trusted_now
from core.errors import Conflict, Invalid
from core.redaction import redact
from core.roles import Ability
from core.text import storable
from knowledge.gaps.purged import forget_old_words, holds_purged_word, is_checking_a_purge
from knowledge.gaps.queries import KEPT_FOR, REPORTED, get_searches
from knowledge.models import Gap
from knowledge.models.gaps import LONGEST_GAP

MOST_A_PERSON = 200


def normalised(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(" .?!。")


def note_gap(actor: Actor, query: str) -> Gap | None:
    """For a search with no filter that found nothing. A door calls this once its reply is sent."""
    actor.require(Ability.READ)
    return None if _may_hold_secret(actor, query) or is_checking_a_purge(actor) else _store(actor, query)


def _may_hold_secret(actor: Actor, query: str) -> bool:
    """People search for a secret to see whether it is gone. What redaction leaves of that is no gap either."""
    with erasures.following():
        erasures.follow_latest(actor.project)
        return redact(query) != storable(query) or holds_purged_word(actor.project, query)


def _store(actor: Actor, query: str) -> Gap | None:
    text = " ".join(storable(query).split())[:LONGEST_GAP]
    if not any(map(str.isalnum, text)):
        return None
    key = salted_hmac(f"gap {actor.project.id}", normalised(text), algorithm="sha256").hexdigest()[:16]
    own, latest = (
        actor.project.gaps.filter(user=actor.user),
        {"asked_at": timezone.now(), "change": actor.project.changes},
    )
    with transaction.atomic():
        gap, is_new = actor.project.gaps.get_or_create(
            user=actor.user, key=key, defaults={"text": text, **latest}
        )
        if is_new:
            oldest = own.exclude(REPORTED).order_by("-asked_at").values("id")[MOST_A_PERSON:]
            own.filter(id__in=oldest).delete()
        else:
            own.filter(id=gap.id).update(times=F("times") + 1, **latest)
    return gap


@transaction.atomic
def report_gap(actor: Actor, query: str) -> str:
    """Tells the reviewers what could not be found, even if it was dismissed before. Gives the gap's key."""
    actor.require(Ability.READ)
    if _may_hold_secret(actor, query):
        raise Invalid(
            "That looks like a secret, so it was not kept. Say what you were looking for without it."
        )
    if not (gap := _store(actor, query)):
        raise Invalid("Say in words what you were looking for.")
    if not gap.text:
        gap.delete()
        return report_gap(actor, query)
    share_gap(actor, gap.key)
    return gap.key


def share_gap(actor: Actor, key: str) -> None:
    if actor.project.gaps.filter(REPORTED, user=actor.user).exclude(key=key).count() >= MOST_A_PERSON:
        raise Conflict(
            f"{MOST_A_PERSON} of your gaps are waiting for reviewers. Dismiss some under Maintenance."
        )
    get_searches(actor, key).filter(user=actor.user).update(is_shared=True)


def dismiss_gap(actor: Actor, key: str, *, as_admin: bool = False) -> None:
    """Erases its text, for each asker whose search the actor may see."""
    get_searches(actor, key, as_admin=as_admin).update(text="")


def forget_old_gaps() -> None:
    forget_old_words()
    Gap.objects.filter(asked_at__lte=trusted_now() - KEPT_FOR).exclude(REPORTED).delete()
