"""The API for briefings."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import MarkedSerializer, ProjectView
from knowledge.api.serializers import ClaimSerializer, TrustSerializer
from review import briefing


class BriefingQuerySerializer(serializers.Serializer):
    task = serializers.CharField(max_length=10_000, default="", allow_blank=True)
    limit = serializers.IntegerField(min_value=1, max_value=200, default=briefing.LIMIT)
    ref = serializers.ListField(child=serializers.CharField(), max_length=200, default=list)
    tag = serializers.ListField(child=serializers.CharField(), max_length=200, default=list)


class StatementSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    title = serializers.CharField(source="claim.title")
    content = serializers.CharField(source="claim.content")
    author = serializers.CharField(source="claim.original.key.label")
    claim = ClaimSerializer()


class BriefedSerializer(serializers.Serializer):
    item = StatementSerializer()
    trust = TrustSerializer()
    score = serializers.FloatField()
    verify_first = serializers.BooleanField()
    doubts = serializers.ListField(child=serializers.CharField())


class BriefingSerializer(MarkedSerializer):
    items = BriefedSerializer(many=True)
    conflicts = serializers.ListField(child=StatementSerializer(many=True))


class Brief(ProjectView):
    serializer_class = BriefingSerializer

    @extend_schema(parameters=[BriefingQuerySerializer])
    def get(self, request: Request) -> Response:
        """Ranked, attributed claims for a task, with their conflicts. `ref` and `tag` may be repeated."""
        query = self.read_query(BriefingQuerySerializer)
        return self.show(
            briefing.brief(self.actor, query["task"], query["ref"], query["tag"], query["limit"])
        )
