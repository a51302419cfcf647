from core.models.base import Record
from core.models.endpoints import EmbeddingEndpoint, Endpoint, EndpointHealth, Spending
from core.models.erasures import Erasure
from core.models.forms import Handout, Submission
from core.models.jobs import Job
from core.models.keys import Key
from core.models.monitoring import Clock, Pulse, Total
from core.models.projects import AuditEvent, JoinLink, Member, Project, SignInLink, Token, User
from core.models.signing_in import Attempts, SignOn

__all__ = [
    "Attempts",
    "AuditEvent",
    "Clock",
    "EmbeddingEndpoint",
    "Endpoint",
    "EndpointHealth",
    "Erasure",
    "Handout",
    "Job",
    "JoinLink",
    "Key",
    "Member",
    "Project",
    "Pulse",
    "Record",
    "SignInLink",
    "SignOn",
    "Spending",
    "Submission",
    "Token",
    "Total",
    "User",
]
