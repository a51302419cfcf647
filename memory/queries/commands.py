"""Reading and searching command history."""

import re
from functools import reduce
from operator import add

from django.db.models import Case, Q, QuerySet, When

from core.access import Actor
from knowledge.index.terms import query_terms
from memory.models import Command
from memory.queries.attachments import shared_in
from traces.queries import open_to

_MOST_TERMS = 12
# They say that a command is wanted, and not which.
_ASKING = query_terms("ran run command did worked use last")
# What stemming leaves of "libraries" and "linter", which keeps them from matching "library" and "lint".
_ENDING = re.compile(r"(?<=[a-z]{4})(?:i|er)$")
# What a word of the query is worth in the command or its purpose, where one in the output is worth 1.
_NAMED = 4
_RUNS_READ = 500


def commands_for(actor: Actor, outcome: str = "") -> QuerySet[Command]:
    """An admin reads other people's commands only in their conversations, where that is logged."""
    shared = Q(id__in=shared_in(actor).values("command"))
    commands = actor.project.commands.filter(open_to(actor) | shared).order_by("-created_at", "id")
    return commands.filter(outcome=outcome) if outcome else commands


def search_commands(actor: Actor, query: str = "", outcome: str = "", limit: int = 20) -> list[Command]:
    """Each command and folder once, by its latest run that fits. Those with most of the query's words are first."""
    commands = commands_for(actor, outcome)
    if query.strip():
        terms = query_terms(query)
        stems = {_ENDING.sub("", term) for term in terms - _ASKING or terms}
        scores = [
            Case(
                When(Q(command__icontains=stem) | Q(purpose__icontains=stem), then=_NAMED),
                When(output__icontains=stem, then=1),
                default=0,
            )
            for stem in sorted(stems, key=len)[-_MOST_TERMS:] or [query.strip()]
        ]
        commands = commands.annotate(score=reduce(add, scores)).filter(score__gt=0)
        commands = commands.order_by("-score", "-created_at", "id")
    latest: dict[tuple[str, str], Command] = {}
    for command in commands[:_RUNS_READ]:
        latest.setdefault((command.command, command.folder), command)
    return list(latest.values())[:limit]
