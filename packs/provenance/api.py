"""The API for provenance."""

from uuid import UUID

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import MarkedSerializer, ProjectView
from packs.provenance import moltnet
from packs.provenance.chains import chain_from
from packs.provenance.hops import Chain, State

FORMAT = "gleanwell.provenance-chain/v1"


class HopSerializer(serializers.Serializer):
    id = serializers.CharField()
    kind = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    detail = serializers.CharField()
    path = serializers.CharField(help_text="Its page, if the caller may open one.")
    address = serializers.CharField(help_text="Its hash or CID.")
    text = serializers.CharField(help_text="A claim's content, or a rendering's Markdown.")
    closed = serializers.BooleanField(source="is_closed", help_text="The caller may not read it.")
    state = serializers.CharField(help_text=", ".join(State))
    faults = serializers.ListField(child=serializers.CharField())


class EdgeSerializer(serializers.Serializer):
    source = serializers.CharField()  # type: ignore[assignment]
    target = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]


class ChainSerializer(MarkedSerializer):
    format = serializers.SerializerMethodField()
    root_id = serializers.CharField()
    broken = serializers.SerializerMethodField(help_text="The ids of the hops that fail. Empty if all hold.")
    hops = HopSerializer(many=True)
    edges = EdgeSerializer(many=True)

    def get_format(self, chain: Chain) -> str:
        return FORMAT

    def get_broken(self, chain: Chain) -> list[str]:
        return [hop.id for hop in chain.broken]


class DepthSerializer(serializers.Serializer):
    depth = serializers.IntegerField(
        min_value=0, max_value=moltnet.DEEPEST, default=moltnet.DEPTH, help_text="Predecessors to follow."
    )


class Graph(ProjectView):
    @extend_schema(parameters=[DepthSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, id: UUID) -> Response:
        """The pack, its items, renderings and predecessors, as moltnet.provenance-graph/v1."""
        return Response(moltnet.graph_of(self.actor, id, **self.read_query(DepthSerializer)))


class WholeChain(ProjectView):
    serializer_class = ChainSerializer

    def get(self, request: Request, reference: str) -> Response:
        """Every hop, checked again, from the id of an item, claim, pack, rendering, trial or score, or a CID."""
        return self.show(chain_from(self.actor, reference))


urlpatterns = [
    path("packs/<uuid:id>/provenance", Graph.as_view()),
    path("provenance/<slug:reference>", WholeChain.as_view()),
]
