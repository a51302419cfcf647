"""What each role may do."""

from enum import Flag, auto

from django.db import models


class Ability(Flag):
    SEND = auto()
    READ = auto()
    CONTRIBUTE = auto()
    REVIEW = auto()
    ADMINISTER = auto()


class Role(models.TextChoices):
    INGEST = "ingest"
    READER = "reader"
    CONTRIBUTOR = "contributor"
    REVIEWER = "reviewer"
    ADMIN = "admin"


_CONTRIBUTOR = Ability.SEND | Ability.READ | Ability.CONTRIBUTE
# From the least able to the most.
ABILITIES: dict[str, Ability] = {
    Role.INGEST: Ability.SEND,
    Role.READER: Ability.READ,
    Role.CONTRIBUTOR: _CONTRIBUTOR,
    Role.REVIEWER: _CONTRIBUTOR | Ability.REVIEW,
    Role.ADMIN: _CONTRIBUTOR | Ability.REVIEW | Ability.ADMINISTER,
}


def roles_that_can(ability: Ability) -> list[str]:
    return [role for role, abilities in ABILITIES.items() if ability in abilities]
