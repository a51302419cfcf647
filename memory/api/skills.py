"""The API for skills."""

from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.marks import DELIVERED
from knowledge.api.serializers import TrustSerializer
from knowledge.models import Item
from memory.actions.skills import serve_skill
from memory.queries.skills import skills_for
from memory.skill_files import description_of, name_of


class ListedSkillSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    claim_id = serializers.CharField()
    original_claim_id = serializers.CharField(
        source="claim.original_id", help_text="The first claim with these words, whatever its tags."
    )
    name = serializers.SerializerMethodField(help_text="Of its folder, once it is installed.")
    tier = serializers.CharField()
    title = serializers.CharField(source="claim.title")
    description = serializers.SerializerMethodField(help_text="Its first paragraph.")

    def get_name(self, item: Item) -> str:
        return name_of(item.claim.title, str(item.id), item.claim.content)

    def get_description(self, item: Item) -> str:
        return description_of(item.claim.title, item.claim.content)


class StepSerializer(serializers.Serializer):
    command = serializers.CharField()
    folder = serializers.CharField()


class WholeSkillSerializer(ListedSkillSerializer):
    content = serializers.CharField(source="claim.content")
    refs = serializers.ListField(source="claim.wording.refs", child=serializers.CharField())


class SkillSerializer(serializers.Serializer):
    item = WholeSkillSerializer()
    trust = TrustSerializer()
    references = ListedSkillSerializer(many=True, help_text="The items that it refers to.")
    steps = StepSerializer(many=True, help_text="What `gleanwell skills check` runs.")


class Skills(ProjectView):
    serializer_class = ListedSkillSerializer

    @extend_schema(responses=ListedSkillSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.show_page(skills_for(self.actor))


class OneSkill(ProjectView):
    serializer_class = SkillSerializer

    def get(self, request: Request, id: UUID) -> Response:
        """Recorded as served, once for each person and wording."""
        skill = serve_skill(self.actor, id)
        return Response({"source": DELIVERED, **SkillSerializer(skill).data})
