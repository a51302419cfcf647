from core.models.base import Record
from core.models.endpoints import EmbeddingEndpoint, Endpoint, EndpointHealth, Spending
from core.models.jobs import Job
from core.models.keys import Key
from core.models.projects import AuditEvent, Member, Project, SignInLink, Token, User

__all__ = [
    "AuditEvent",
    "EmbeddingEndpoint",
    "Endpoint",
    "EndpointHealth",
    "Job",
    "Key",
    "Member",
    "Project",
    "Record",
    "SignInLink",
    "Spending",
    "Token",
    "User",
]
