"""The API for datasets."""

from uuid import UUID

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core import endpoints
from core.api.base import ProjectView
from knowledge.api.delivery import FiltersSerializer, filters_in
from packs.actions.datasets import Plan, cancel_dataset, plan_dataset, start_dataset
from packs.datasets import JSONL, PURPOSE, SPLITS, datasets_for, export, get_dataset
from packs.models import Dataset
from packs.questions import MOST_QUESTIONS


class DatasetSerializer(serializers.ModelSerializer):
    creator = serializers.CharField(source="creator.username")

    class Meta:
        model = Dataset
        fields = [
            *("id", "status", "reason", "model", "questions_per_item", "test_percent"),
            *("total", "processed", "failed", "tokens", "creator", "created_at"),
        ]


class NewDatasetSerializer(FiltersSerializer):
    purpose = serializers.ChoiceField([PURPOSE], default=PURPOSE)
    model = serializers.CharField(max_length=200, default="", allow_blank=True)
    questions_per_item = serializers.IntegerField(min_value=1, max_value=MOST_QUESTIONS, default=3)
    test_percent = serializers.IntegerField(min_value=0, max_value=100, default=20)


class DatasetEstimateSerializer(serializers.Serializer):
    total = serializers.IntegerField()
    to_ask = serializers.IntegerField(help_text="Items whose questions no earlier dataset has.")
    tokens = serializers.IntegerField()
    model = serializers.SerializerMethodField()

    def get_model(self, plan: Plan) -> str:
        return endpoints.describe(plan.model)


class ExportQuerySerializer(serializers.Serializer):
    split = serializers.ChoiceField(SPLITS, default="")


class DatasetView(ProjectView):
    serializer_class = DatasetSerializer


class Datasets(DatasetView):
    @extend_schema(responses=DatasetSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.show_page(datasets_for(self.actor))

    @extend_schema(request=NewDatasetSerializer, responses={202: DatasetSerializer})
    def post(self, request: Request) -> Response:
        """Has a model write questions for the approved, active items, under the daily cap."""
        body = self.read_body(NewDatasetSerializer)
        options = {name: body[name] for name in ("model", "questions_per_item", "test_percent")}
        return self.show(start_dataset(self.actor, filters_in(body), **options), 202)


class Estimate(DatasetView):
    @extend_schema(request=NewDatasetSerializer, responses=DatasetEstimateSerializer)
    def post(self, request: Request) -> Response:
        """What such a dataset would cost. No model is called."""
        body = self.read_body(NewDatasetSerializer)
        plan = plan_dataset(self.actor, filters_in(body), body["model"], body["questions_per_item"])
        return Response(DatasetEstimateSerializer(plan).data)


class OneDataset(DatasetView):
    def get(self, request: Request, id: UUID) -> Response:
        return self.show(get_dataset(self.actor, id))


class Cancel(DatasetView):
    @extend_schema(request=None)
    def post(self, request: Request, id: UUID) -> Response:
        return self.show(cancel_dataset(self.actor, id))


class Export(DatasetView):
    @extend_schema(parameters=[ExportQuerySerializer], responses={(200, JSONL): str})
    def get(self, request: Request, id: UUID) -> HttpResponse:
        """Chat-format JSONL. Items withdrawn or reworded since are left out. 409 if nothing is left."""
        return HttpResponse(export(self.actor, id, self.read_query(ExportQuerySerializer)["split"]), JSONL)


urlpatterns = [
    path("datasets", Datasets.as_view()),
    path("datasets/estimate", Estimate.as_view()),
    path("datasets/<uuid:id>", OneDataset.as_view()),
    path("datasets/<uuid:id>/cancel", Cancel.as_view()),
    path("datasets/<uuid:id>/export", Export.as_view()),
]
