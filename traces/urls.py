from django.urls import include, path

from traces.views import otlp, pages, webhooks

project_pages = [
    path("sources", pages.sources, name="sources"),
    path("sources/upload", pages.upload, name="upload"),
    path("sources/webhooks", pages.webhook_list, name="webhooks"),
    path("sources/webhooks/<uuid:id>/secret", pages.replace_secret, name="replace-webhook-secret"),
    path("sources/webhooks/<uuid:id>/delete", pages.delete_webhook, name="delete-webhook"),
]

urlpatterns = [
    path("v1/traces", otlp.export, {"signal": "traces"}),
    path("v1/logs", otlp.export, {"signal": "logs"}),
    path("v1/metrics", otlp.export, {"signal": "metrics"}),
    path("webhooks/<uuid:id>", webhooks.receive, name="receive-webhook"),
    path("p/<slug:slug>/", include(project_pages)),
]
