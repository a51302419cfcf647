"""The overview's measures of whether knowledge helps, for the API."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import ProjectView
from core.roles import Ability
from recurrence.measures.calibration import Calibration
from recurrence.measures.rates import VERDICTS, Rates
from workbench.measures.taking import Measures, measures_of


class MeasuresSerializer(serializers.Serializer):
    counted_at = serializers.DateTimeField(
        source="taken_at", allow_null=True, help_text="Empty for just now."
    )
    summary = serializers.SerializerMethodField()
    recurrence = serializers.SerializerMethodField()
    calibration = serializers.SerializerMethodField()

    def get_summary(self, measures: Measures) -> str:
        return VERDICTS[measures.recurrence["verdict"]]

    def get_recurrence(self, measures: Measures) -> Rates:
        return measures.recurrence

    def get_calibration(self, measures: Measures) -> Calibration:
        return measures.calibration


class ProjectMeasures(ProjectView):
    serializer_class = MeasuresSerializer

    def get(self, request: Request) -> Response:
        """Repeats per 100 conversations before and after approval, and how confidence and trust bear out."""
        self.actor.require(Ability.CONTRIBUTE)
        return self.show(measures_of(self.actor.project))


urlpatterns = [path("measures", ProjectMeasures.as_view())]
