"""The API for a project's settings and tokens."""

from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.actions import projects, tokens
from core.api.base import ProjectView
from core.api.versions import VersionField
from core.models import Project, Token
from core.roles import Ability, Role
from core.spending import spent_today


class IdentitySerializer(serializers.Serializer):
    project = serializers.CharField(source="project.slug")
    user = serializers.CharField(source="user.username")
    role = serializers.CharField()


class SettingsSerializer(serializers.Serializer):
    auto_extract = serializers.BooleanField()
    daily_token_cap = serializers.IntegerField(min_value=0, max_value=10**15, allow_null=True)
    version = VersionField()
    tokens_spent_today = serializers.SerializerMethodField()

    def get_tokens_spent_today(self, project: Project) -> int:
        return spent_today(project)


class TokenSerializer(serializers.ModelSerializer):
    user = serializers.CharField(source="member.user.username")

    class Meta:
        model = Token
        fields = ["id", "name", "user", "role", "ending", "created_at", "used_at", "revoked_at"]


class NewTokenSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100, default="", write_only=True)
    role = serializers.ChoiceField(Role.values, write_only=True)
    token = serializers.CharField(read_only=True)


class Me(ProjectView):
    serializer_class = IdentitySerializer

    def get(self, request: Request) -> Response:
        """Whose token this is."""
        return self.show(self.actor)


class Settings(ProjectView):
    serializer_class = SettingsSerializer

    def get(self, request: Request) -> Response:
        self.actor.require(Ability.READ)
        return self.show(self.actor.project)

    def patch(self, request: Request) -> Response:
        return self.show(
            projects.change_settings(self.actor, **self.read_body(SettingsSerializer, partial=True))
        )


class Tokens(ProjectView):
    serializer_class = TokenSerializer

    @extend_schema(responses=TokenSerializer(many=True))
    def get(self, request: Request) -> Response:
        self.actor.require(Ability.READ)
        return self.show_page(tokens.tokens_for(self.actor).order_by("created_at", "id"))

    @extend_schema(request=NewTokenSerializer, responses={201: NewTokenSerializer})
    def post(self, request: Request) -> Response:
        """A token of one's own. Only an admin's token may make more, so that a leaked one cannot outlive itself."""
        self.actor.require(Ability.ADMINISTER)
        return Response({"token": tokens.create_token(self.actor, **self.read_body(NewTokenSerializer))}, 201)


class OneToken(ProjectView):
    serializer_class = TokenSerializer

    def delete(self, request: Request, id: UUID) -> Response:
        """Revokes the token."""
        tokens.revoke_token(self.actor, id)
        return Response(status=204)


urlpatterns = [
    path("me", Me.as_view()),
    path("settings", Settings.as_view()),
    path("tokens", Tokens.as_view()),
    path("tokens/<uuid:id>", OneToken.as_view()),
]
