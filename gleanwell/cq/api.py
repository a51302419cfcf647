from dataclasses import replace
from functools import partial

from django.http import HttpRequest, JsonResponse
from django.urls import include, path
from django.views.decorators.http import require_GET
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.access import Actor, get_or_refuse
from core.api.base import ProjectView, RecordedResponse
from core.errors import Invalid
from core.marks import DELIVERED
from core.views.base import site_url
from gleanwell.cq import queries
from gleanwell.cq.units import PREFIX, tier_of, unit_id, units_of
from knowledge import servings
from knowledge.actions.endorsing import Opinion, endorse
from knowledge.gaps.actions import note_gap
from knowledge.models import Delivery, Endorsement, Tier
from knowledge.queries import served_items
from memory.actions.proposals import draft_of, propose
from memory.cq_units import Unit
from memory.shapes import Where, parse

BASE = "cq/api/v1"
MOST_UNITS = 50


def _names(**options: object) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(max_length=64), max_length=16, **options)  # type: ignore[arg-type]


class QuerySerializer(serializers.Serializer):
    domains = _names(min_length=1)
    languages = _names(default=list)
    frameworks = _names(default=list)
    pattern = serializers.CharField(max_length=200, default="", allow_blank=True)
    limit = serializers.IntegerField(min_value=1, default=5)


class FlagSerializer(serializers.Serializer):
    reason = serializers.ChoiceField(Endorsement.Reason.values)
    detail = serializers.CharField(max_length=1000, default="", allow_blank=True, allow_null=True)
    duplicate_of = serializers.CharField(max_length=64, default="", allow_blank=True, allow_null=True)


class CqView(ProjectView):
    # cq publishes the schemas of these routes.
    schema = None

    @property
    def actor(self) -> Actor:
        """Whoever calls is an agent, which can approve nothing."""
        return replace(super().actor, agent=super().actor.agent or "cq")

    def endorse(self, id: str, opinion: Opinion) -> Response:
        item = get_or_refuse(served_items(self.actor.project), id=id.removeprefix(PREFIX))
        endorse(self.actor, item.id, opinion)
        return Response(units_of(self.actor, [item])[0], 201)


class Knowledge(CqView):
    def get(self, request: Request) -> Response:
        asked = self.read_query(QuerySerializer)
        asked["limit"] = min(asked["limit"], MOST_UNITS)
        found = queries.query(self.actor, **asked)
        if not found:
            words = " ".join([*asked["domains"], *asked["languages"], *asked["frameworks"], asked["pattern"]])
            return RecordedResponse({"source": DELIVERED, "data": []}, partial(note_gap, self.actor, words))
        claims = [(item.id, item.claim_id) for item, _ in found]
        record = partial(servings.record, self.actor, Delivery.Channel.SEARCH, claims)
        return RecordedResponse({"source": DELIVERED, "data": [unit for _, unit in found]}, record)

    def post(self, request: Request) -> Response:
        """Giving a client this server's address is the owner's act of nomination."""
        draft = draft_of(parse(Unit, request.data).model_dump())
        [result] = propose(self.actor, [request.data], Where(), nominate=True)
        if not result.id:
            raise Invalid(result.detail)
        # The proposal, as the item that it joined may be someone else's and not yet approved.
        unit = {
            "id": unit_id(result.id),
            "domains": draft.wording.tags,
            "tier": tier_of(Tier.LOCAL),
            **draft.unit,
        }
        unit["extensions"] = unit["extensions"] or {"gleanwell:source": DELIVERED}
        return Response({**unit, "version": 1, "created_by": self.actor.user.username}, 201)


class Confirmations(CqView):
    def post(self, request: Request, id: str) -> Response:
        return self.endorse(id, Opinion(Endorsement.Verdict.CORROBORATE))


class Flags(CqView):
    def post(self, request: Request, id: str) -> Response:
        flag = self.read_body(FlagSerializer)
        opinion = Opinion(Endorsement.Verdict.CONTRADICT, flag["detail"] or "", reason=flag["reason"])
        if flag["duplicate_of"] and flag["reason"] == Endorsement.Reason.DUPLICATE:
            original = get_or_refuse(
                served_items(self.actor.project), id=flag["duplicate_of"].removeprefix(PREFIX)
            )
            opinion = replace(opinion, duplicate_of=original.id)
        return self.endorse(id, opinion)


class Stats(CqView):
    def get(self, request: Request) -> Response:
        return Response(queries.stats(self.actor))


@require_GET
def discovery(request: HttpRequest) -> JsonResponse:
    node = {
        "version": 1,
        "api_base_url": f"{site_url(request)}/{BASE}",
        "api_version": "v1",
        "node_name": "Gleanwell",
    }
    return JsonResponse(node)


routes = [
    path("knowledge", Knowledge.as_view()),
    path("knowledge/stats", Stats.as_view()),
    path("knowledge/<slug:id>/confirmations", Confirmations.as_view()),
    path("knowledge/<slug:id>/flags", Flags.as_view()),
]
urlpatterns = [path(".well-known/cq-node.json", discovery), path(f"{BASE}/", include(routes))]
