from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.models import Erasure
from core.roles import Ability
from workbench.erase import actions


class TextSerializer(serializers.Serializer):
    text = serializers.CharField(trim_whitespace=False, help_text="It is not kept, and is never sent back.")


class ErasureSerializer(serializers.ModelSerializer):
    total = serializers.IntegerField(help_text="How often the text stood in the project when it was counted.")
    places = serializers.DictField(child=serializers.IntegerField(), help_text="The same, by kind of place.")
    conversation_ids = serializers.ListField(child=serializers.UUIDField(), help_text="The first 20.")
    item_ids = serializers.ListField(child=serializers.UUIDField(), help_text="The first 20.")

    class Meta:
        model = Erasure
        fields = [
            *("id", "status", "created_at", "erased_at", "total", "places"),
            *("conversation_count", "conversation_ids", "item_count", "item_ids"),
        ]


class ErasureView(ProjectView):
    serializer_class = ErasureSerializer


class Erasures(ErasureView):
    @extend_schema(responses=ErasureSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.show_page(actions.erasures_for(self.actor))

    @extend_schema(request=TextSerializer, responses={201: ErasureSerializer})
    def post(self, request: Request) -> Response:
        """Counts where a text stands, and erases nothing yet. Ask again while the status is `counting`."""
        self.actor.require(Ability.ADMINISTER)
        return self.show(actions.look_for(self.actor, self.read_body(TextSerializer)["text"]), 201)


class OneErasure(ErasureView):
    def get(self, request: Request, id: UUID) -> Response:
        return self.show(actions.get_erasure(self.actor, id))

    def delete(self, request: Request, id: UUID) -> Response:
        """Discards a count, or stops recognising an erased text when it arrives again."""
        actions.forget(self.actor, id)
        return Response(status=204)


class Confirmation(ErasureView):
    @extend_schema(request=None, responses={200: ErasureSerializer, 202: ErasureSerializer})
    def post(self, request: Request, id: UUID) -> Response:
        """Erases the text for good. After a 202, ask again until the status is `done`."""
        erasure = actions.confirm(self.actor, id)
        return self.show(erasure, 202 if erasure.is_working else 200)


urlpatterns = [
    path("erasures", Erasures.as_view()),
    path("erasures/<uuid:id>", OneErasure.as_view()),
    path("erasures/<uuid:id>/confirm", Confirmation.as_view()),
]
