"""The API for the commons, and for subscribing to one."""

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.api.filters import FilterSerializer, link_to_page
from core.api.pagination import Pagination
from core.identities import COMMONS, signer_of
from core.roles import Ability
from core.versions import version_of
from knowledge.actions.endorsing import Opinion
from knowledge.api.serializers import ClaimSerializer, SeenSerializer, TrustSerializer, WordingSerializer
from knowledge.api.trust import EndorsementSerializer, OpinionSerializer
from knowledge.models import Publication
from knowledge.queries import get_item
from knowledge.search import MOST_RANKED
from knowledge.trust import commons_trust_of
from knowledge.wording import clean_wording
from review.actions import following
from review.actions.correcting import correct_entry, withdraw_entry
from review.actions.publishing import endorse_entry, set_public
from review.api.items import PromotionSerializer
from review.api.policies import names
from review.api.requests import WaitingSerializer, waiting_reply
from review.commons.queries import entries, get_entry, get_entry_of, search_entries, the_commons
from review.models import Commons, Subscription


class CommonsSerializer(serializers.Serializer):
    public = serializers.BooleanField(source="is_public")
    space = serializers.CharField(read_only=True)
    key = serializers.SerializerMethodField()

    def get_key(self, commons: Commons) -> str:
        return signer_of(COMMONS)[1].address


class CommonsEntrySerializer(serializers.Serializer):
    id = serializers.UUIDField()
    title = serializers.CharField(source="claim.title")
    content = serializers.CharField(source="claim.content")
    tags = serializers.ListField(source="claim.tags", child=serializers.CharField())
    claim = ClaimSerializer()
    trust = serializers.SerializerMethodField()
    version = serializers.SerializerMethodField()

    def get_version(self, entry: Publication) -> str:
        return version_of(entry.state)

    @extend_schema_field(TrustSerializer)
    def get_trust(self, entry: Publication) -> Any:
        if not hasattr(self, "trusts"):
            page: Any = self.parent.instance if self.parent else [entry]
            self.trusts = commons_trust_of(page)
        return TrustSerializer(self.trusts[entry.id]).data


class EntryQuerySerializer(FilterSerializer):
    q = serializers.CharField(max_length=10_000, default="", allow_blank=True)
    limit = serializers.IntegerField(min_value=1, default=50)
    page = serializers.IntegerField(min_value=1, max_value=MOST_RANKED, default=1, help_text="With `q`.")


class SubscriptionSerializer(serializers.ModelSerializer):
    topics = names()
    version = serializers.SerializerMethodField()

    class Meta:
        model = Subscription
        read_only_fields = ["read_at", "problem"]
        fields = ["id", "url", "topics", "key", "version", "created_at", *read_only_fields]

    def get_version(self, subscription: Subscription) -> str:
        return version_of(subscription.state)


class TopicsSerializer(SeenSerializer):
    topics = names(required=True)


class CorrectionSerializer(WordingSerializer, SeenSerializer):
    refs = None  # type: ignore[assignment]


class Settings(ProjectView):
    serializer_class = CommonsSerializer

    def get(self, request: Request) -> Response:
        self.actor.require(Ability.READ)
        return self.show(the_commons())

    def patch(self, request: Request) -> Response:
        """The instance's administrator turns the public pages and the feed on or off."""
        return self.show(set_public(self.actor, **self.read_body(CommonsSerializer)))


class Entries(ProjectView):
    serializer_class = CommonsEntrySerializer

    @extend_schema(parameters=[EntryQuerySerializer], responses=CommonsEntrySerializer(many=True))
    def get(self, request: Request) -> Response:
        """The newest first, or with `q` the best."""
        self.actor.require(Ability.READ)
        query = self.read_query(EntryQuerySerializer)
        if not query["q"]:
            return self.show_page(entries())
        page, size = query["page"], min(query["limit"], Pagination.max_page_size)
        found = search_entries(query["q"], (page - 1) * size, page * size + 1)
        link = link_to_page(request, page + 1 if found[size:] else None)
        return Response({"results": self.get_serializer(found[:size], many=True).data, "next": link})


class OneEntry(ProjectView):
    serializer_class = CommonsEntrySerializer

    def get(self, request: Request, id: UUID) -> Response:
        self.actor.require(Ability.READ)
        return self.show(get_entry(id))


class EntryEndorsements(ProjectView):
    serializer_class = EndorsementSerializer

    @extend_schema(
        request=OpinionSerializer, responses={200: EndorsementSerializer, 201: EndorsementSerializer}
    )
    def post(self, request: Request, id: UUID) -> Response:
        """The reviewers of the entry's project read a flag's basis, but not who sent it."""
        body = self.read_body(OpinionSerializer)
        version = body.pop("version", None)
        endorsement, created = endorse_entry(self.actor, id, Opinion(**body), version)
        return self.show(endorsement, 201 if created else 200)


class ItemEntry(ProjectView):
    serializer_class = CommonsEntrySerializer

    def get(self, request: Request, id: UUID) -> Response:
        """The item's generalised version in the commons."""
        return self.show(get_entry_of(get_item(self.actor, id)))

    @extend_schema(request=CorrectionSerializer, responses={202: PromotionSerializer})
    def patch(self, request: Request, id: UUID) -> Response:
        """Proposes new words for the entry alone. It stands as it is until they are approved."""
        self.actor.require(Ability.REVIEW)
        entry, words = (
            get_entry_of(get_item(self.actor, id)),
            self.read_body(CorrectionSerializer, partial=True),
        )
        version = words.pop("version", version_of(entry.state))
        promotion = correct_entry(self.actor, id, clean_wording(**vars(entry.claim.wording) | words), version)
        return Response(PromotionSerializer(promotion).data, 202)

    @extend_schema(parameters=[SeenSerializer], responses={202: WaitingSerializer, 204: None})
    def delete(self, request: Request, id: UUID) -> Response:
        """Withdraws it from the commons. The team keeps the item, and followers decide about their copies."""
        withdrawal = withdraw_entry(self.actor, id, **self.read_query(SeenSerializer))
        return waiting_reply(self.actor, withdrawal) if withdrawal.is_waiting else Response(status=204)


class Subscriptions(ProjectView):
    serializer_class = SubscriptionSerializer

    @extend_schema(responses=SubscriptionSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.show_page(following.subscriptions_for(self.actor))

    @extend_schema(responses={200: SubscriptionSerializer, 201: SubscriptionSerializer})
    def post(self, request: Request) -> Response:
        """With no `url`, to this server's commons. Only the instance's administrator follows another's feed.

        Subscribing again adds the `topics` to those that it has.
        """
        subscription, created = following.subscribe(self.actor, **self.read_body(SubscriptionSerializer))
        return self.show(subscription, 201 if created else 200)


class OneSubscription(ProjectView):
    serializer_class = SubscriptionSerializer

    @extend_schema(request=TopicsSerializer)
    def patch(self, request: Request, id: UUID) -> Response:
        """Replaces its topics. An empty list stands for every topic."""
        return self.show(following.change_topics(self.actor, id, **self.read_body(TopicsSerializer)))

    @extend_schema(parameters=[SeenSerializer])
    def delete(self, request: Request, id: UUID) -> Response:
        following.unsubscribe(self.actor, id, **self.read_query(SeenSerializer))
        return Response(status=204)


class Readings(ProjectView):
    serializer_class = SubscriptionSerializer

    @extend_schema(request=None, responses={202: SubscriptionSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        """Reads the feed now, instead of at its next turn."""
        return self.show(following.read_soon(self.actor, id), 202)
