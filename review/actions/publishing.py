"""Entering and leaving the commons. Callers hold the lock of the item's project."""

import uuid
from dataclasses import replace
from typing import Any

from django.db import transaction

from core.access import Actor, require_administrator
from core.actions.projects import audit, lock_project
from core.identities import COMMONS
from core.roles import Ability
from core.versions import require_version
from knowledge.actions.claims import retire_claim, sign_claim
from knowledge.actions.endorsing import Opinion, record_opinion
from knowledge.models import Endorsement, Item, Publication
from knowledge.statements import SERIES_REF
from knowledge.wording import Wording
from review.commons.queries import entry_of, get_entry, get_latest_entry, the_commons
from review.models import Commons
from review.queries import require_person


def publish(item: Item, wording: Wording) -> None:
    """A new claim, which names nothing of the project's: not its item, its quotes or its earlier claims."""
    entry_id = uuid.uuid4()
    series = item.publications.order_by("-created_at").values_list("series", flat=True).first() or entry_id
    claim = sign_claim(
        item,
        replace(wording, refs=()),
        COMMONS,
        space=the_commons().space,
        subject=f"{SERIES_REF}{series}",
    )
    claim.save(force_insert=True)
    announce(Publication(id=entry_id, item=item, claim=claim, series=series))


def replace_entry(item: Item, wording: Wording) -> None:
    """Publishes in place of the item's entry, if it has one."""
    earlier = entry_of(item)
    # The new entry goes first, so that followers do not take the old one's end for a withdrawal.
    publish(item, wording)
    if earlier:
        _retire(earlier, "Corrected by its project.")


def unpublish(item: Item) -> None:
    if entry := entry_of(item):
        # The team's own reason may be private.
        _retire(entry, "Withdrawn by its project.")


def _retire(entry: Publication, reason: str) -> None:
    entry.retirement = retire_claim(entry.claim, COMMONS, reason)
    Endorsement.objects.filter(publication=entry).update(counts=False)
    announce(entry)


def announce(publication: Publication) -> None:
    """Saves a change that followers must notice. The lock makes changes commit in the order of their numbers."""
    commons = Commons.objects.select_for_update().get(id=the_commons().id)
    publication.change = commons.changes = commons.changes + 1
    commons.save(update_fields=["changes"])
    publication.save()


@transaction.atomic
def endorse_entry(
    actor: Actor, entry_id: Any, opinion: Opinion, version: str | None = None
) -> tuple[Endorsement, bool]:
    """From any project. A flag reaches the reviewers of the project that it came from."""
    actor.require(Ability.READ)
    # Whoever names no version has not seen the words of a correction.
    find = get_entry if version is None else get_latest_entry
    lock_project(find(entry_id).item.project)
    publication = find(entry_id)
    require_version(version, publication.state, "This entry")
    endorsement, created = record_opinion(actor, publication.claim, opinion, publication)
    if created:
        announce(publication)
    return endorsement, created


@transaction.atomic
def set_public(actor: Actor, is_public: bool) -> Commons:
    require_person(actor, Ability.ADMINISTER)
    require_administrator(actor.user)
    commons = the_commons()
    commons.is_public = is_public
    commons.save(update_fields=["is_public"])
    audit(actor, "changed the commons", "public" if is_public else "private")
    return commons
