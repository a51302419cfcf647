from typing import Any
from uuid import UUID

from django.urls import path, reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from core.access import get_or_refuse
from core.api.authentication import bearer_token
from core.api.base import ProjectView
from core.api.filters import FilterSerializer
from core.api.pagination import Pagination
from core.api.parsing import as_json
from core.errors import Unauthenticated
from core.text import storable
from core.views.base import site_url
from traces import echoes
from traces.actions import webhooks
from traces.actions.sources import note_bad_token, note_messages, note_unknown, sending
from traces.actions.store import Stored, missing_keys, store_conversations
from traces.bodies import Chat, Import, Keys, checked
from traces.models import Channel, Conversation, Message, Refusal, Source, Webhook
from traces.queries import (
    NOBODY,
    conversations_for,
    filter_conversations,
    messages_in,
    open_conversation,
    refusals_for,
    sources_for,
)
from traces.searching import LONGEST_QUERY, Hit, search_conversations
from traces.views import door
from traces.views.webhooks import webhook_url


class ConversationSerializer(serializers.ModelSerializer):
    owner = serializers.CharField(source="owner.username", allow_null=True)

    class Meta:
        model = Conversation
        # No title: it is conversation text, and an admin's list holds other people's.
        exclude = ["project", "title", "settling", "corrected"]


class ConversationFilter(FilterSerializer):
    external_id = serializers.CharField(required=False, trim_whitespace=False)
    webhook = serializers.CharField(required=False, help_text="A webhook's name.")
    source = serializers.CharField(required=False, help_text="The format or agent, such as claude-code.")  # type: ignore[assignment]
    sender = serializers.CharField(required=False, help_text="The `name` of one of `/sources`.")
    channel = serializers.ChoiceField(Channel.values, required=False)
    owner = serializers.CharField(required=False, help_text=f"A user name, or `{NOBODY}`.")
    q = serializers.CharField(
        max_length=LONGEST_QUERY,
        default="",
        allow_blank=True,
        help_text="Words to find. Results then come newest first, each with its `title` and a `passage`."
        " A page may be empty and still have a `next`.",
    )
    private = serializers.BooleanField(
        default=False, help_text="For an admin, and logged: `q` also searches other people's."
    )


class PassageSerializer(serializers.Serializer):
    message_id = serializers.CharField()
    speaker = serializers.CharField()
    text = serializers.CharField()


class MessageSerializer(serializers.ModelSerializer):
    id = serializers.CharField()
    trace_id = serializers.SerializerMethodField()
    span_id = serializers.SerializerMethodField()

    class Meta:
        model = Message
        fields = ["id", "speaker", "kind", "text", "written_at", "trace_id", "span_id"]

    def get_trace_id(self, message: Message) -> str | None:
        return message.trace_id or None

    def get_span_id(self, message: Message) -> str | None:
        return message.span_id or None


class StoredSerializer(serializers.Serializer):
    id = serializers.UUIDField(
        allow_null=True, help_text="Null if it held no text, or was Gleanwell's own call."
    )
    added = serializers.IntegerField(help_text="How many of its messages were new.")
    corrected = serializers.IntegerField(required=False, help_text="How many stored messages changed.")
    purged = serializers.BooleanField(required=False, help_text="It was purged, so nothing was stored.")


class ImportedSerializer(serializers.Serializer):
    conversations = StoredSerializer(many=True)


class MissingKeysSerializer(serializers.Serializer):
    keys = serializers.ListField(child=serializers.CharField())


class SourceSerializer(serializers.ModelSerializer):
    class Meta:
        model = Source
        exclude = ["id", "project", "owner"]


class RefusalSerializer(serializers.ModelSerializer):
    class Meta:
        model = Refusal
        exclude = ["id", "project", "owner"]


class WebhookSerializer(serializers.ModelSerializer):
    url = serializers.SerializerMethodField()

    class Meta:
        model = Webhook
        fields = ["id", "name", "url", "created_at"]

    def get_url(self, webhook: Webhook) -> str:
        return webhook_url(self.context["request"], webhook)


class SecretSerializer(serializers.Serializer):
    secret = serializers.CharField(required=False, help_text="Made here unless given. It is shown only once.")


class NewWebhookSerializer(SecretSerializer):
    id = serializers.UUIDField(read_only=True)
    name = serializers.CharField(max_length=100)
    url = serializers.URLField(read_only=True)


class Receiver(ProjectView):
    def handle_exception(self, error: Exception) -> Response:
        if isinstance(error, Unauthenticated) and self.request.method == "POST":
            note_bad_token(bearer_token(self.request.headers), Channel.API, error)
        return super().handle_exception(error)

    def receive(self, shape: type[Chat] | type[Import], channel: Channel) -> list[Stored | None]:
        """None for a conversation with nothing to keep."""
        with (
            sending(self.actor, channel) as sender,
            door.admitted(),
            door.unpacked(self.request, door.read_body(self.request)) as body,
        ):
            content = checked(shape, as_json(body))
            if isinstance(content, Import):
                note_unknown(sender, content.unknown())
            sent = content.parsed()
            for conversation in sent:
                conversation.messages = echoes.screen(conversation.messages)
            request_id = self.request.headers.get("Idempotency-Key", "")
            with_text = (conversation for conversation in sent if conversation.messages)
            stored = store_conversations(
                sender.project,
                sender.owner,
                with_text,
                live=content.live,
                sender=sender,
                request_id=request_id,
            )
            note_messages(sender, sum(one.added for one in stored))
        in_order = iter(stored)
        return [next(in_order) if one.messages else None for one in sent]


def _shown(stored: Stored | None) -> dict[str, Any]:
    if stored and stored.purged:
        return {"id": stored.id, "added": 0, "purged": True}
    if stored and stored.corrected:
        return {"id": stored.id, "added": stored.added, "corrected": stored.corrected}
    return {"id": stored.id, "added": stored.added} if stored else {"id": None, "added": 0}


class Conversations(Receiver):
    serializer_class = ConversationSerializer

    @extend_schema(parameters=[ConversationFilter], responses=ConversationSerializer(many=True))
    def get(self, request: Request) -> Response:
        asked = self.read_query(ConversationFilter)
        query, as_admin = asked.pop("q"), asked.pop("private")
        conversations = filter_conversations(conversations_for(self.actor), **asked)
        if not query:
            return self.show_page(conversations.order_by("created_at", "id"))
        limit, cursor = Pagination().get_page_size(request), request.query_params.get("cursor", "")
        found = search_conversations(self.actor, conversations, query, limit, cursor, as_admin=as_admin)
        link = replace_query_param(request.build_absolute_uri(), "cursor", str(found.cursor))
        return Response(
            {
                "results": list(map(self.show_hit, found.hits)),
                "next": link if found.cursor else None,
                "searched_back_to": found.cursor and found.cursor.created_at,
            }
        )

    def show_hit(self, hit: Hit) -> dict[str, Any]:
        conversation, passage = hit.conversation, hit.passage
        url = site_url(self.request) + reverse(
            "conversation", args=[self.actor.project.slug, conversation.id]
        )
        return {
            **self.get_serializer(conversation).data,
            "title": conversation.title,
            "passage": passage and PassageSerializer(passage).data,
            "url": f"{url}?message={passage.message_id}#m{passage.message_id}" if passage else url,
        }

    @extend_schema(request=Chat, responses={200: StoredSerializer, 201: StoredSerializer})
    def post(self, request: Request) -> Response:
        """Send the conversation so far. What repeats the stored messages is skipped, and the rest is added."""
        [stored] = self.receive(Chat, Channel.API)
        return Response(_shown(stored), 201 if stored and stored.created else 200)


class OneConversation(ProjectView):
    serializer_class = ConversationSerializer

    def get(self, request: Request, id: UUID) -> Response:
        return self.show(get_or_refuse(conversations_for(self.actor), id=id))


class Messages(ProjectView):
    serializer_class = MessageSerializer

    @extend_schema(responses=MessageSerializer(many=True))
    def get(self, request: Request, id: UUID) -> Response:
        return self.show_page(messages_in(open_conversation(self.actor, id)))


class Imports(Receiver):
    @extend_schema(request=Import, responses=ImportedSerializer)
    def post(self, request: Request) -> Response:
        """Conversations whose speakers are known. A message whose key is already stored is skipped."""
        return Response({"conversations": [_shown(one) for one in self.receive(Import, Channel.IMPORT)]})


class MissingKeys(Receiver):
    @extend_schema(request=Keys, responses=MissingKeysSerializer)
    def post(self, request: Request) -> Response:
        """Which of a conversation's messages an import would have to send."""
        with sending(self.actor, Channel.IMPORT) as sender, door.admitted():
            asked = checked(Keys, as_json(door.read_body(request)))
            missing = missing_keys(
                sender.project, sender.owner, asked.external_id, asked.keys, asked.reader_version
            )
        return Response({"keys": [storable(key) for key in missing]})


class Sources(ProjectView):
    serializer_class = SourceSerializer

    @extend_schema(responses=SourceSerializer(many=True))
    def get(self, request: Request) -> Response:
        """What each service, webhook and token has sent."""
        return self.show_page(sources_for(self.actor).order_by("id"))


class Refusals(ProjectView):
    serializer_class = RefusalSerializer

    @extend_schema(responses=RefusalSerializer(many=True))
    def get(self, request: Request) -> Response:
        """What was refused, by sender and reason."""
        return self.show_page(refusals_for(self.actor).order_by("id"))


class WebhookView(ProjectView):
    serializer_class = WebhookSerializer

    def show_secret(self, webhook: Webhook, secret: str, status: int = 200) -> Response:
        return Response({**self.get_serializer(webhook).data, "secret": secret}, status)


class Webhooks(WebhookView):
    @extend_schema(responses=WebhookSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.show_page(webhooks.webhooks_for(self.actor))

    @extend_schema(request=NewWebhookSerializer, responses={201: NewWebhookSerializer})
    def post(self, request: Request) -> Response:
        return self.show_secret(
            *webhooks.create_webhook(self.actor, **self.read_body(NewWebhookSerializer)), 201
        )


class OneWebhook(WebhookView):
    def delete(self, request: Request, id: UUID) -> Response:
        webhooks.delete_webhook(self.actor, id)
        return Response(status=204)


class WebhookSecret(WebhookView):
    @extend_schema(request=SecretSerializer, responses=NewWebhookSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """Replaces the secret. The old one stops working at once."""
        return self.show_secret(*webhooks.replace_secret(self.actor, id, **self.read_body(SecretSerializer)))


urlpatterns = [
    path("conversations", Conversations.as_view()),
    path("conversations/<uuid:id>", OneConversation.as_view()),
    path("conversations/<uuid:id>/messages", Messages.as_view()),
    path("imports", Imports.as_view()),
    path("imports/missing", MissingKeys.as_view()),
    path("sources", Sources.as_view()),
    path("refusals", Refusals.as_view()),
    path("webhooks", Webhooks.as_view()),
    path("webhooks/<uuid:id>", OneWebhook.as_view()),
    path("webhooks/<uuid:id>/secret", WebhookSecret.as_view()),
]
