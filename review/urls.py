from django.urls import include, path

from review.views import (
    commons,
    disputes,
    entries,
    export,
    nominations,
    queue,
    requests,
    settings,
    trail,
    verdicts,
)

pages = [
    path("review", queue.queue, name="queue"),
    path("review/mine", nominations.my_items, name="my-items"),
    path("review/flagged", disputes.disputes, name="disputes"),
    path("review/flagged/<uuid:id>", disputes.resolve, name="resolve"),
    path("review/requests", requests.requests, name="requests"),
    path("review/requests/<uuid:id>", requests.answer, name="answer-request"),
    path("review/trail", trail.trail, name="trail"),
    path("review/export.json", export.export, name="export"),
    path("review/<uuid:id>", queue.queue, name="promotion"),
    path("review/<uuid:id>/verdict", verdicts.verdict),
    path("review/<uuid:id>/pair", verdicts.pair),
    path("review/<uuid:id>/similar", queue.similar),
    path("review/chosen", queue.chosen),
    path("review/bulk", verdicts.bulk),
    path("review/undo", verdicts.undo),
    path("commons", commons.browse, name="commons"),
    path("commons/<uuid:id>/endorse", commons.endorse, name="endorse-entry"),
    path("knowledge/<uuid:id>/commons/correct", entries.correct, name="correct-entry"),
    path("knowledge/<uuid:id>/commons/withdraw", entries.withdraw, name="withdraw-entry"),
    path("settings/policy", settings.policy, name="policy"),
    path("settings/keys", settings.keys, name="keys"),
    path("settings/commons", commons.settings, name="commons-settings"),
]

urlpatterns = [
    path("p/<slug:slug>/", include(pages)),
    path("commons", commons.public_list, name="public-commons"),
    path("commons/feed", commons.feed, name="commons-feed"),
    path("commons/<uuid:id>", commons.public_entry, name="public-entry"),
]
