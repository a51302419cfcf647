"""The API for a project's policies."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.api.versions import VersionField
from core.versions import version_of
from review.actions import policies
from review.models import Policy
from review.quorum import warning_about


def names(*, required: bool = False) -> serializers.ListField:
    name = serializers.CharField(max_length=policies.LONGEST_NAME)
    return serializers.ListField(child=name, max_length=policies.MOST_NAMES, required=required)


class PolicySerializer(serializers.Serializer):
    tier = serializers.CharField(read_only=True)
    mode = serializers.ChoiceField(Policy.Mode.values)
    approvals = serializers.IntegerField(min_value=1, max_value=policies.MOST_APPROVALS)
    protected_topics = names()
    stale_after_days = serializers.IntegerField(min_value=1, max_value=3650, required=False)
    corroborations = serializers.IntegerField(min_value=1, max_value=1000, allow_null=True, required=False)
    private_names = names()
    version = VersionField()
    warning = serializers.CharField(
        read_only=True, help_text="Set if it asks for approvals that cannot be given."
    )

    def to_representation(self, policy: Policy) -> dict[str, Any]:
        fields = {name: getattr(policy, name) for name in ("tier", *policies.FIELDS[policy.tier])}
        return fields | {"warning": warning_about(policy), "version": version_of(policy.state)}


class OnePolicy(ProjectView):
    serializer_class = PolicySerializer

    def get(self, request: Request, tier: str) -> Response:
        return self.show(policies.get_policy(self.actor, tier))

    def patch(self, request: Request, tier: str) -> Response:
        changes = self.read_body(PolicySerializer, partial=True)
        return self.show(policies.change_policy(self.actor, tier, **changes))
