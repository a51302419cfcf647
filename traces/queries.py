"""Reading conversations. Every display of their text goes through the access check here."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from core.access import Actor, get_or_refuse
from core.models import AuditEvent
from core.roles import Ability
from traces.models import Conversation, Message, Refusal, Source, UnknownRecord

READ_CONVERSATION = "read conversation"
SEARCHED_CONVERSATIONS = "searched other people's conversations"
# As a filter's owner. No user name holds brackets.
NOBODY = "(none)"
# One sitting with a conversation is one entry in the log.
LOG_PRECISION = timedelta(hours=1)


def open_to(actor: Actor, prefix: str = "") -> Q:
    """Conversations that the actor reads without an admin's powers. `prefix` leads from another model to `owner`."""
    if not actor.can(Ability.CONTRIBUTE):
        return Q(pk__in=[])
    own = Q(**{f"{prefix}owner": actor.user})
    return own | Q(**{f"{prefix}owner": None}) if actor.can(Ability.REVIEW) else own


def is_open_to(actor: Actor, owner_id: int | None) -> bool:
    return (
        actor.can(Ability.REVIEW)
        if owner_id is None
        else actor.owner is not None and owner_id == actor.user.id
    )


def conversations_for(actor: Actor) -> QuerySet[Conversation]:
    """For listing. An admin's list holds other people's, whose text needs `open_conversation`."""
    actor.require(Ability.READ)
    conversations = Conversation.objects.filter(project=actor.project).select_related("owner")
    return conversations if actor.can(Ability.ADMINISTER) else conversations.filter(open_to(actor))


def filter_conversations(
    conversations: QuerySet[Conversation], *, owner: str = "", **fields: str
) -> QuerySet[Conversation]:
    """`owner` is a user name, or NOBODY."""
    if owner:
        conversations = conversations.filter(Q(owner=None) if owner == NOBODY else Q(owner__username=owner))
    return conversations.filter(**{name: value for name, value in fields.items() if value})


def open_conversation(actor: Actor, conversation_id: Any) -> Conversation:
    conversation = get_or_refuse(conversations_for(actor), id=conversation_id)
    if not is_open_to(actor, conversation.owner_id):
        log_admin_reading(actor, [conversation.id])
    return conversation


def messages_in(conversation: Conversation) -> QuerySet[Message]:
    """In order, without those that have expired."""
    messages = conversation.messages.order_by("position")
    return messages.exclude(text="") if conversation.expired_at else messages


def log_admin_reading(actor: Actor, conversation_ids: Iterable[Any]) -> None:
    subjects = {str(conversation_id) for conversation_id in conversation_ids}
    entry = {"project": actor.project, "user": actor.user, "action": READ_CONVERSATION}
    recent = AuditEvent.objects.filter(
        **entry, subject__in=subjects, created_at__gt=timezone.now() - LOG_PRECISION
    )
    unlogged = subjects - set(recent.values_list("subject", flat=True))
    AuditEvent.objects.bulk_create(AuditEvent(**entry, subject=subject) for subject in unlogged)


def log_admin_search(actor: Actor) -> None:
    """Finding nothing also tells an admin something. The words are left out, as they may be a secret."""
    actor.require(Ability.ADMINISTER)
    entry = {"project": actor.project, "user": actor.user, "action": SEARCHED_CONVERSATIONS}
    if not AuditEvent.objects.filter(**entry, created_at__gt=timezone.now() - LOG_PRECISION).exists():
        AuditEvent.objects.create(**entry, subject=actor.project.slug)


def sources_for(actor: Actor) -> QuerySet[Source]:
    return Source.objects.filter(_senders_open_to(actor)).select_related("owner").order_by("-last_at", "id")


def refusals_for(actor: Actor) -> QuerySet[Refusal]:
    """With the requests that had no known token, as any of them may have been meant for this project."""
    refusals = Refusal.objects.filter(_senders_open_to(actor) | Q(project=None))
    return refusals.select_related("owner").order_by("-last_at", "id")


def unknown_records_for(actor: Actor) -> QuerySet[UnknownRecord]:
    return UnknownRecord.objects.filter(_senders_open_to(actor)).order_by("-last_at", "id")


def _senders_open_to(actor: Actor) -> Q:
    actor.require(Ability.CONTRIBUTE)
    return Q(project=actor.project) & (Q() if actor.can(Ability.ADMINISTER) else open_to(actor))
