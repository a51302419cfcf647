"""The API for items and their way through review."""

from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from knowledge.actions.items import add_item
from knowledge.models import Item, Tier
from knowledge.queries import filter_items, get_item, items_for
from knowledge.serializers import ItemSerializer, WordingSerializer
from knowledge.wording import clean_wording
from review.actions.deciding import LONGEST_BASIS, decide
from review.actions.editing import change_item
from review.actions.nominating import nominate
from review.models import Promotion, Verdict
from review.queries import get_promotion, promotions_for, queue_for


class ItemFilterSerializer(serializers.Serializer):
    tier = serializers.ChoiceField(Tier.values, required=False)
    status = serializers.ChoiceField(Item.Status.values, required=False)
    review = serializers.ChoiceField(Item.Review.values, required=False)
    goal = serializers.UUIDField(required=False)


class ItemChangeSerializer(WordingSerializer):
    status = serializers.ChoiceField(Item.Status.values)


class NominationSerializer(serializers.Serializer):
    tier = serializers.ChoiceField(Tier.values)


class PromotionFilterSerializer(serializers.Serializer):
    status = serializers.ChoiceField(Promotion.Status.values, required=False)


class PromotionSerializer(serializers.ModelSerializer):
    item_id = serializers.UUIDField()
    claim_id = serializers.CharField()
    title = serializers.CharField(source="claim.title")
    content = serializers.CharField(source="claim.content")

    class Meta:
        model = Promotion
        fields = [
            *("id", "item_id", "status", "tier", "is_revision"),
            *("claim_id", "title", "content", "created_at", "decided_at"),
        ]


class VerdictSerializer(serializers.Serializer):
    verdict = serializers.ChoiceField(Verdict.Choice.values)
    basis = serializers.CharField(max_length=LONGEST_BASIS, allow_blank=True, required=False)
    claim_id = serializers.CharField(
        required=False, help_text="The wording that you read. 409 if it has changed."
    )
    edit = WordingSerializer(required=False, help_text="Approve this wording instead.")


class Items(ProjectView):
    serializer_class = ItemSerializer

    @extend_schema(parameters=[ItemFilterSerializer], responses=ItemSerializer(many=True))
    def get(self, request: Request) -> Response:
        items = filter_items(items_for(self.actor), **self.read_query(ItemFilterSerializer))
        return self.show_page(items.order_by("created_at", "id"))

    @extend_schema(request=WordingSerializer, responses={200: ItemSerializer, 201: ItemSerializer})
    def post(self, request: Request) -> Response:
        item, created = add_item(self.actor, clean_wording(**self.read_body(WordingSerializer)))
        return self.show(item, 201 if created else 200)


class OneItem(ProjectView):
    serializer_class = ItemSerializer

    def get(self, request: Request, id: UUID) -> Response:
        return self.show(get_item(self.actor, id))

    @extend_schema(request=ItemChangeSerializer)
    def patch(self, request: Request, id: UUID) -> Response:
        """New words for an approved item become a pending promotion. The approved ones are served until then."""
        return self.show(change_item(self.actor, id, **self.read_body(ItemChangeSerializer, partial=True)))


class Nominations(ProjectView):
    serializer_class = PromotionSerializer

    @extend_schema(
        request=NominationSerializer, responses={200: PromotionSerializer, 201: PromotionSerializer}
    )
    def post(self, request: Request, id: UUID) -> Response:
        promotion, created = nominate(self.actor, id, **self.read_body(NominationSerializer))
        return self.show(promotion, 201 if created else 200)


class Promotions(ProjectView):
    serializer_class = PromotionSerializer

    @extend_schema(parameters=[PromotionFilterSerializer], responses=PromotionSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Pending promotions come in the queue's order."""
        wanted = self.read_query(PromotionFilterSerializer)
        if wanted.get("status") == Promotion.Status.PENDING:
            return self.show_page(queue_for(self.actor))
        return self.show_page(promotions_for(self.actor).filter(**wanted).order_by("created_at", "id"))


class OnePromotion(ProjectView):
    serializer_class = PromotionSerializer

    def get(self, request: Request, id: UUID) -> Response:
        return self.show(get_promotion(self.actor, id))


class Verdicts(ProjectView):
    serializer_class = PromotionSerializer

    @extend_schema(request=VerdictSerializer, responses={201: PromotionSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        body = self.read_body(VerdictSerializer)
        if "edit" in body:
            body["edit"] = clean_wording(**body["edit"])
        return self.show(decide(self.actor, id, **body), 201)


urlpatterns = [
    path("items", Items.as_view()),
    path("items/<uuid:id>", OneItem.as_view()),
    path("items/<uuid:id>/promotions", Nominations.as_view()),
    path("promotions", Promotions.as_view()),
    path("promotions/<uuid:id>", OnePromotion.as_view()),
    path("promotions/<uuid:id>/verdicts", Verdicts.as_view()),
]
