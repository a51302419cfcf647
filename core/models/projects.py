from django.contrib.auth.models import AbstractUser
from django.db import models

from core.models.base import Record
from core.roles import Role
from core.versions import State, shown

DEFAULT_DAILY_TOKEN_CAP = 3_000_000


class User(AbstractUser):
    """`is_superuser` marks the instance's administrator."""

    # Names are shared by all projects, and one that a project's admin chose says nothing of who holds it.
    named_by_invitation = models.BooleanField(default=False)


class Project(Record):
    slug = models.SlugField(unique=True, max_length=60)
    # When automatic extraction was switched on. Empty while it is off.
    auto_extract_since = models.DateTimeField(null=True)
    # For external endpoints, per UTC day. Empty means no cap.
    daily_token_cap = models.PositiveBigIntegerField(null=True, blank=True, default=DEFAULT_DAILY_TOKEN_CAP)
    # Counts changes to the project's items, so that indexes and pulls can catch up.
    changes = models.PositiveBigIntegerField(default=0)
    # New whenever the list of erased texts changes. Empty while that list is. See `core.erasures`.
    erasures_version = models.UUIDField(null=True)

    @property
    def auto_extract(self) -> bool:
        return self.auto_extract_since is not None

    @property
    def state(self) -> State:
        return {
            "Read new conversations automatically": shown(self.auto_extract),
            "Daily token cap": shown(self.daily_token_cap),
        }


class Member(Record):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)
    auto_nominate = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership")]

    @property
    def state(self) -> State:
        return {"Role": self.role}


class Token(Record):
    member = models.ForeignKey(Member, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    # A token can do what both this role and its member's present role allow.
    role = models.CharField(max_length=20, choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)


class SignInLink(Record):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    # An invitation is spent by a button, as chat apps open any link that is pasted into them.
    is_invitation = models.BooleanField(default=False)
    expires_at = models.DateTimeField()


class JoinLink(Record):
    """Lets an existing account join a project. It takes both the link and the account, and signs nobody in."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    role = models.CharField(max_length=20, choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class AuditEvent(Record):
    """An admin's use of their powers, such as reading someone else's conversation."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="audit_events")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    action = models.CharField(max_length=40)
    subject = models.CharField(max_length=200)

    class Meta:
        indexes = [models.Index(fields=["project", "subject", "created_at"])]
