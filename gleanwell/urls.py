from django.urls import include, path

from core.views import status
from gleanwell.monitoring.metrics import metrics

API = [
    "core.api.routes",
    "traces.api",
    "goals.api",
    "knowledge.api.routes",
    "extraction.api",
    "review.api.routes",
    "packs.api.packs",
    "packs.api.datasets",
    "packs.provenance.api",
    "packs.trials.api.briefs",
    "packs.trials.api.trials",
    "packs.trials.api.outside",
    "recurrence.api",
    "workbench.measures.api",
    "workbench.purge.api",
    "workbench.erase.api",
    "workbench.upkeep.api",
    "workbench.retention.api",
    "memory.api.routes",
    "gleanwell.mcp.api",
]
PAGES = [
    "core.urls",
    "traces.urls",
    "review.urls",
    "packs.urls",
    "memory.urls",
    "recurrence.urls",
    "workbench.urls",
]

urlpatterns = [
    path("healthz", status.health),
    path("metrics", metrics),
    path("api/openapi.json", status.openapi, name="openapi"),
    path("api/docs", status.api_docs, name="api-docs"),
    path("", include("gleanwell.cq.api")),
    *(path("api/v1/", include(module)) for module in API),
    *(path("", include(module)) for module in PAGES),
]

handler400 = status.bad_request
handler404 = status.not_found
handler500 = status.server_error
