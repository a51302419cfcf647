from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.speakers import Speaker
from knowledge.api.serializers import WordingSerializer
from knowledge.wording import LONGEST_CONTENT, clean_wording
from review.actions.pushing import Quote, push_item

MOST_QUOTES = 100


class QuoteSerializer(serializers.Serializer):
    quote = serializers.CharField(max_length=LONGEST_CONTENT)
    speaker = serializers.ChoiceField([Speaker.HUMAN.value, Speaker.AGENT.value, Speaker.TOOL.value])
    said_at = serializers.DateTimeField()
    correction = serializers.BooleanField(default=False)


class PushSerializer(WordingSerializer):
    local_id = serializers.UUIDField(help_text="The item's id where it was made.")
    quotes = serializers.ListField(child=QuoteSerializer(), max_length=MOST_QUOTES, default=list)


class PushedSerializer(serializers.Serializer):
    outcome = serializers.ChoiceField(["proposed", "revised", "joined", "unchanged"])
    item_id = serializers.UUIDField(source="item.id")
    status = serializers.CharField(source="item.review")


class Pushes(ProjectView):
    serializer_class = PushedSerializer

    @extend_schema(request=PushSerializer, responses={200: PushedSerializer, 201: PushedSerializer})
    def post(self, request: Request) -> Response:
        """Proposes an item from one's own Gleanwell. Pushing it again makes no second proposal."""
        body = self.read_body(PushSerializer)
        local_id, quotes = body.pop("local_id"), [Quote(**quote) for quote in body.pop("quotes")]
        pushed = push_item(self.actor, local_id, clean_wording(**body), quotes)
        return self.show(pushed, 201 if pushed.outcome == "proposed" else 200)
