"""Recording the commands that agents say they ran."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from core.access import Actor, get_or_refuse
from core.actions.projects import lock_project
from core.errors import Invalid
from core.redaction import redact
from core.roles import Ability
from knowledge.models import Tier
from knowledge.queries import items_for_agent
from memory.actions.attaching import attach, show_again
from memory.models import Attachment, Command
from memory.queries.attachments import shared_in
from memory.queries.commands import commands_for
from memory.shapes import CHECK, CommandRun, Result, each, parse
from memory.text import clipped
from traces.queries import open_to

# The very same run, sent again within this time, is a retry.
RETRY = timedelta(minutes=1)


@transaction.atomic
def record_commands(actor: Actor, entries: Sequence[Any]) -> list[Result]:
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    return each(entries, partial(_record, actor))


@transaction.atomic
def forget_command(actor: Actor, command_id: Any) -> bool:
    """One's own, or for an admin one that was shared. Returns whether the whole run went.

    An approved item keeps a command that was approved with it, and only the output goes, unless an admin asks.
    """
    actor.require(Ability.CONTRIBUTE)
    lock_project(actor.project)
    is_admin, commands = actor.can(Ability.ADMINISTER), commands_for(actor)
    command = get_or_refuse(commands if is_admin else commands.filter(open_to(actor)), id=command_id)
    if not is_admin and shared_in(actor).filter(command=command).exists():
        Command.objects.filter(id=command.id).update(output="")
        return False
    command.delete()
    return True


def _record(actor: Actor, entry: Any) -> Result:
    run = parse(CommandRun, entry)
    skill = items_for_agent(actor).filter(id=run.skill).first() if run.skill else None
    if run.skill and not skill:
        raise Invalid(f"skill: there is no item {run.skill}. Take ids from a search.")
    fields = {
        **{name: redact(getattr(run, name)).strip() for name in ("command", "folder", "purpose")},
        "owner": actor.user,
        "outcome": run.outcome,
        "duration_ms": run.duration_ms,
        "output": clipped(run.output),
        "skill": skill,
    }
    if repeat := actor.project.commands.filter(created_at__gt=timezone.now() - RETRY, **fields).first():
        return Result("known", repeat.id)
    command = actor.project.commands.create(**fields)
    if skill and skill.tier == Tier.LOCAL and run.outcome == "success" and run.purpose != CHECK:
        if not skill.attachments.filter(
            command__command=command.command, command__folder=command.folder
        ).exists():
            attach(skill, [Attachment(item=skill, command=command)])
            show_again(actor, skill)
        return Result("recorded", command.id, "It is shared if the skill is approved.")
    return Result("recorded", command.id)
