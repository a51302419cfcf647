"""The API for endorsements, claims and keys."""

from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core import identities
from core.api.base import ProjectView
from core.models import Key
from knowledge.actions.claims import space_of
from knowledge.actions.endorsing import LONGEST_BASIS, Opinion, endorse, report_changes
from knowledge.actions.keys import rotate_key
from knowledge.api.serializers import ClaimSerializer, SeenSerializer, SignedSerializer, one_verdict
from knowledge.models import Endorsement
from knowledge.queries import claims_for, endorsements_for, get_item
from knowledge.wording import LONGEST_REF

MOST_CHANGES = 10_000


class OpinionSerializer(SeenSerializer):
    verdict = serializers.ChoiceField(Endorsement.Verdict.values, required=False)
    basis = serializers.CharField(max_length=LONGEST_BASIS, allow_blank=True, required=False)
    signed = serializers.JSONField(
        required=False, help_text="In place of verdict and basis: an endorsement signed with your own key."
    )
    reason = serializers.ChoiceField(Endorsement.Reason.values, required=False)
    duplicate_of = serializers.UUIDField(required=False)

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        return one_verdict(fields)


class EndorsementSerializer(SignedSerializer):
    id = serializers.CharField()
    claim_id = serializers.CharField()
    verdict = serializers.CharField()
    basis = serializers.CharField()
    reason = serializers.CharField()
    issued_at = serializers.DateTimeField()
    counts = serializers.BooleanField(help_text="Only a person's latest does.")
    resolved_at = serializers.DateTimeField(allow_null=True)


class ItemEndorsementSerializer(EndorsementSerializer):
    item_id = serializers.UUIDField()
    author = serializers.CharField(source="key.label")


class AttributedClaimSerializer(ClaimSerializer):
    author = serializers.CharField(source="key.label")


class ChangesSerializer(serializers.Serializer):
    uris = serializers.ListField(
        child=serializers.CharField(max_length=LONGEST_REF), max_length=MOST_CHANGES, write_only=True
    )
    suspect = serializers.IntegerField(read_only=True, help_text="How many items refer to them.")


class KeySerializer(serializers.ModelSerializer):
    agent = serializers.RegexField(r"^[A-Za-z0-9_.-]{1,60}$", required=False, allow_blank=True)
    identity = serializers.CharField(source="label", read_only=True)
    space = serializers.SerializerMethodField(help_text="The scope of the project's claims.")

    class Meta:
        model = Key
        read_only_fields = ["kind", "is_clients", "retired_at"]
        fields = ["id", "address", "identity", "agent", "space", "created_at", *read_only_fields]

    def get_space(self, key: Key) -> str | None:
        return space_of(key.project_id) if key.project_id else None


class Endorsements(ProjectView):
    serializer_class = ItemEndorsementSerializer

    @extend_schema(responses=ItemEndorsementSerializer(many=True))
    def get(self, request: Request, id: UUID) -> Response:
        return self.show_page(endorsements_for(self.actor, get_item(self.actor, id)).order_by("id"))

    @extend_schema(
        request=OpinionSerializer, responses={200: ItemEndorsementSerializer, 201: ItemEndorsementSerializer}
    )
    def post(self, request: Request, id: UUID) -> Response:
        """A contradiction is a flag, and reaches the reviewers. Readers can flag, but not corroborate."""
        body = self.read_body(OpinionSerializer)
        version = body.pop("version", None)
        endorsement, created = endorse(self.actor, id, Opinion(**body), version)
        return self.show(endorsement, 201 if created else 200)


class Claims(ProjectView):
    serializer_class = AttributedClaimSerializer

    @extend_schema(responses=AttributedClaimSerializer(many=True))
    def get(self, request: Request, id: UUID) -> Response:
        """The item's wordings that the caller may read, newest first."""
        return self.show_page(claims_for(self.actor, get_item(self.actor, id)))


class Invalidations(ProjectView):
    serializer_class = ChangesSerializer

    @extend_schema(responses={201: ChangesSerializer})
    def post(self, request: Request) -> Response:
        """Reports that these have changed. Items that refer to one are suspect until next corroborated."""
        return self.show({"suspect": report_changes(self.actor, **self.read_body(ChangesSerializer))}, 201)


class Keys(ProjectView):
    serializer_class = KeySerializer

    @extend_schema(responses=KeySerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.show_page(identities.keys_for(self.actor))

    @extend_schema(responses={200: KeySerializer, 201: KeySerializer})
    def post(self, request: Request) -> Response:
        """Registers a key that you, or your agent, sign with and keep."""
        key, created = identities.register_key(self.actor, **self.read_body(KeySerializer))
        return self.show(key, 201 if created else 200)


class OneKey(ProjectView):
    serializer_class = KeySerializer

    def delete(self, request: Request, id: UUID) -> Response:
        """Retires the key. One that the server holds is replaced by a new one."""
        rotate_key(self.actor, id)
        return Response(status=204)
