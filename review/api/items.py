"""The API for items and their way through review."""

from typing import Any
from uuid import UUID

from django.db import transaction
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.api.filters import FilterSerializer
from core.errors import Invalid
from core.versions import version_of
from knowledge.actions.endorsing import LONGEST_BASIS
from knowledge.actions.items import add_item, add_signed_item
from knowledge.api.serializers import (
    ItemSerializer,
    SeenSerializer,
    SignedSerializer,
    TagsField,
    WordingSerializer,
    one_verdict,
)
from knowledge.models import Item, Tier
from knowledge.queries import filter_items, get_item, items_for, tagged
from knowledge.wording import clean_wording
from review.actions.deciding import decide
from review.actions.editing import change_item
from review.actions.nominating import nominate
from review.api.requests import WaitingSerializer, waiting_reply
from review.commons.screening import private_details
from review.models import Promotion, Verdict
from review.outcomes import disagreement_on, outcome_of_verdict
from review.queries import get_promotion, promotions_for, queue_for, with_verdicts
from review.quorum import stuck_among
from review.requests import Kind, waiting_about
from review.rivals import MOST_RIVALS, Choices, rivals_of
from review.stances import stances_on


class ItemFilterSerializer(FilterSerializer):
    tier = serializers.ChoiceField(Tier.values, required=False)
    status = serializers.ChoiceField(Item.Status.values, required=False)
    review = serializers.ChoiceField(Item.Review.values, required=False)
    goal = serializers.UUIDField(required=False)
    type = serializers.CharField(max_length=20, required=False)
    owner = serializers.CharField(source="owner__username", max_length=200, required=False)
    tag = TagsField()


class SignedItemSerializer(serializers.Serializer):
    claim = serializers.JSONField(help_text="A claim signed with your own key, in place of the words.")


class ItemChangeSerializer(WordingSerializer, SignedItemSerializer, SeenSerializer):
    status = serializers.ChoiceField(Item.Status.values)
    reason = serializers.CharField(max_length=LONGEST_BASIS, help_text="Why it is archived.")


class NominationSerializer(SeenSerializer):
    tier = serializers.ChoiceField(Tier.values)


class PromotionFilterSerializer(FilterSerializer):
    status = serializers.ChoiceField(Promotion.Status.values, required=False)
    tier = serializers.ChoiceField(Tier.values, required=False)
    item_id = serializers.UUIDField(required=False)


class GivenVerdictSerializer(SignedSerializer):
    verdict = serializers.CharField()
    basis = serializers.CharField()
    reviewer = serializers.CharField(
        source="reviewer.username", allow_null=True, help_text="Null when the policy approved it."
    )
    claim_id = serializers.CharField()
    is_edit = serializers.BooleanField()
    own_claim = serializers.BooleanField()
    choices = serializers.DictField(
        child=serializers.CharField(),
        help_text="keep or replace, by the first claim with the words of each item that it contradicts.",
    )
    retraction = serializers.JSONField(allow_null=True, help_text="Signed by its reviewer, if they undid it.")
    created_at = serializers.DateTimeField()


class DetailSerializer(serializers.Serializer):
    kind = serializers.CharField()
    text = serializers.CharField()


class PromotionSerializer(serializers.ModelSerializer):
    item_id = serializers.UUIDField()
    claim_id = serializers.CharField()
    title = serializers.CharField(source="claim.title")
    content = serializers.CharField(source="claim.content")
    tags = serializers.ListField(source="claim.tags", child=serializers.CharField())
    proposer = serializers.CharField(source="proposer.username", allow_null=True)
    approvals = serializers.IntegerField()
    verdicts = GivenVerdictSerializer(many=True)
    stuck = serializers.SerializerMethodField(help_text="It needs more approvals than can be given.")

    class Meta:
        model = Promotion
        fields = [
            *("id", "item_id", "status", "tier", "is_revision"),
            *("claim_id", "title", "content", "tags", "draft", "note", "created_at", "decided_at"),
            *("proposer", "approvals", "approvals_needed", "is_disagreed", "stuck", "verdicts"),
        ]

    def get_stuck(self, promotion: Promotion) -> bool:
        if not hasattr(self, "stuck_ids"):
            page: Any = self.parent.instance if self.parent else [promotion]
            ids = [one.id for one in page if one.approvals_needed > 1]
            self.stuck_ids = {one.id for one in stuck_among(promotion.project, id__in=ids)} if ids else set()
        return promotion.id in self.stuck_ids


class DecidedSerializer(PromotionSerializer):
    detail = serializers.SerializerMethodField(
        help_text="What happened, with any item that it replaced or still contradicts, or who chose otherwise."
    )

    class Meta:
        model = Promotion
        fields = [*PromotionSerializer.Meta.fields, "detail"]

    def get_detail(self, promotion: Promotion) -> str:
        return " ".join([outcome_of_verdict(promotion), *disagreement_on(promotion)])


class CheckedPromotionSerializer(PromotionSerializer):
    contradicts = serializers.SerializerMethodField(
        help_text="The ids of the items that it is in conflict with."
    )
    version = serializers.SerializerMethodField(help_text="Of what other reviewers have chosen so far.")
    private_details = serializers.SerializerMethodField(help_text="What blocks its approval for the commons.")

    class Meta:
        model = Promotion
        fields = [*PromotionSerializer.Meta.fields, "private_details", "contradicts", "version"]

    def get_contradicts(self, promotion: Promotion) -> list[str]:
        shown = items_for(self.context["request"].auth, as_admin=False)
        rivals = shown.filter(id__in=[rival.id for rival in rivals_of(promotion)])
        return list(map(str, rivals.values_list("id", flat=True)))

    def get_version(self, promotion: Promotion) -> str:
        return version_of(stances_on(promotion, rivals_of(promotion), self.context["request"].auth.user))

    @extend_schema_field(DetailSerializer(many=True))
    def get_private_details(self, promotion: Promotion) -> Any:
        if promotion.tier != Tier.COMMONS or promotion.status != Promotion.Status.PENDING:
            return []
        return [vars(detail) for detail in private_details(promotion.item, promotion.claim.wording)]


class VerdictSerializer(serializers.Serializer):
    verdict = serializers.ChoiceField(Verdict.Choice.values, required=False)
    basis = serializers.CharField(max_length=LONGEST_BASIS, allow_blank=True, required=False)
    claim_id = serializers.CharField(
        required=False, help_text="The wording that you read. 409 if it has changed."
    )
    edit = WordingSerializer(required=False, help_text="Approve this wording instead.")
    keep = serializers.ListField(
        child=serializers.UUIDField(),
        max_length=MOST_RIVALS,
        default=list,
        help_text="Contradicted items to keep.",
    )
    replace = serializers.ListField(
        child=serializers.UUIDField(), max_length=MOST_RIVALS, default=list, help_text="Those to replace."
    )
    version = serializers.CharField(
        required=False,
        help_text="The promotion's. A rejection gets 409 if another reviewer has chosen since.",
    )
    withhold = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**63 - 1),
        max_length=100,
        required=False,
        help_text="The ids of quotes that an approval keeps from members.",
    )
    share = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**63 - 1),
        max_length=100,
        required=False,
        help_text="The ids of quotes to share even if they hold what was edited out.",
    )
    signed = serializers.JSONField(
        required=False, help_text="In place of verdict and basis: a verdict signed with your own key."
    )

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        return one_verdict(fields)


class Items(ProjectView):
    serializer_class = ItemSerializer

    @extend_schema(parameters=[ItemFilterSerializer], responses=ItemSerializer(many=True))
    def get(self, request: Request) -> Response:
        asked = self.read_query(ItemFilterSerializer)
        items = items_for(self.actor).filter(*map(tagged, filter(None, asked.pop("tag"))))
        items = filter_items(items, **asked)
        return self.show_page(items.order_by("created_at", "id"))

    @extend_schema(
        request=PolymorphicProxySerializer("NewItem", [WordingSerializer, SignedItemSerializer], None),
        responses={200: ItemSerializer, 201: ItemSerializer},
    )
    def post(self, request: Request) -> Response:
        if isinstance(request.data, dict) and "claim" in request.data:
            item, created = add_signed_item(self.actor, request.data["claim"])
        else:
            item, created = add_item(self.actor, clean_wording(**self.read_body(WordingSerializer)))
        return self.show(item, 201 if created else 200)


class OneItem(ProjectView):
    serializer_class = ItemSerializer

    def get(self, request: Request, id: UUID) -> Response:
        return self.show(get_item(self.actor, id))

    @extend_schema(request=ItemChangeSerializer, responses={200: ItemSerializer, 202: WaitingSerializer})
    @transaction.atomic
    def patch(self, request: Request, id: UUID) -> Response:
        """New words for an approved item become a pending promotion. The approved ones are served until then.

        A new status gives 202, and the item as it was, while the policy waits for another reviewer.
        """
        body = self.read_body(ItemChangeSerializer, partial=True)
        item = change_item(self.actor, id, **body)
        if body.get("status", item.status) == item.status:
            return self.show(item)
        waiting = waiting_about(item).get(kind__in=[Kind.ARCHIVE, Kind.RESTORE])
        return waiting_reply(self.actor, waiting, self.show(item).data)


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
            return self.show_page(with_verdicts(queue_for(self.actor)).filter(**wanted))
        promotions = with_verdicts(promotions_for(self.actor)).filter(**wanted)
        return self.show_page(promotions.order_by("created_at", "id"))


class OnePromotion(ProjectView):
    serializer_class = CheckedPromotionSerializer

    def get(self, request: Request, id: UUID) -> Response:
        return self.show(get_promotion(self.actor, id))


class Verdicts(ProjectView):
    serializer_class = DecidedSerializer

    @extend_schema(request=VerdictSerializer, responses={201: DecidedSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        body = self.read_body(VerdictSerializer)
        if "edit" in body:
            body["edit"] = clean_wording(**vars(get_promotion(self.actor, id).claim.wording) | body["edit"])
        keep, replace = (dict.fromkeys(body.pop(name), "") for name in ("keep", "replace"))
        if keep.keys() & replace.keys():
            raise Invalid("An item cannot be both kept and replaced.")
        if keep or replace:
            body["choices"] = Choices(keep, replace)
        return self.show(decide(self.actor, id, **body), 201)
