from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.roles import Ability
from traces import echoes
from traces.actions.store import store_conversations
from traces.bodies import Chat, Import, checked
from traces.models import Conversation, Message
from traces.queries import conversations_for, open_conversation


class ConversationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Conversation
        fields = [
            "id",
            "external_id",
            "source",
            "message_count",
            "started_at",
            "last_message_at",
            "updated_at",
        ]


class MessageSerializer(serializers.ModelSerializer):
    id = serializers.CharField()

    class Meta:
        model = Message
        fields = ["id", "speaker", "kind", "text", "written_at", "trace_id", "span_id"]


class Conversations(ProjectView):
    serializer_class = ConversationSerializer

    def get(self, request: Request) -> Response:
        return self.show_page(conversations_for(self.actor).order_by("created_at", "id"))

    def post(self, request: Request) -> Response:
        self.actor.require(Ability.SEND)
        conversation = checked(Chat, request.data).parsed()
        conversation.messages = echoes.screen(conversation.messages)
        [stored] = store_conversations(self.actor.project, self.actor.owner, [conversation])
        return Response({"id": stored.id, "added": stored.added}, 201 if stored.created else 200)


class OneConversation(ProjectView):
    serializer_class = ConversationSerializer

    def get(self, request: Request, id: UUID) -> Response:
        return self.show(open_conversation(self.actor, id))


class Messages(ProjectView):
    serializer_class = MessageSerializer

    @extend_schema(responses=MessageSerializer(many=True))
    def get(self, request: Request, id: UUID) -> Response:
        return self.show_page(open_conversation(self.actor, id).messages.order_by("position"))


class Imports(ProjectView):
    def post(self, request: Request) -> Response:
        self.actor.require(Ability.SEND)
        stored = store_conversations(
            self.actor.project, self.actor.owner, checked(Import, request.data).parsed()
        )
        return Response({"conversations": [{"id": one.id, "added": one.added} for one in stored]})


urlpatterns = [
    path("conversations", Conversations.as_view()),
    path("conversations/<uuid:id>", OneConversation.as_view()),
    path("conversations/<uuid:id>/messages", Messages.as_view()),
    path("imports", Imports.as_view()),
]
