from django.urls import path

from review.api import briefings, commons, disputes, export, items, policies, pushes, requests

urlpatterns = [
    path("items", items.Items.as_view()),
    path("items/<uuid:id>", items.OneItem.as_view()),
    path("items/<uuid:id>/promotions", items.Nominations.as_view()),
    path("items/<uuid:id>/relations", disputes.Relations.as_view()),
    path("items/<uuid:id>/resolutions", disputes.Resolutions.as_view()),
    path("items/<uuid:id>/commons", commons.ItemEntry.as_view()),
    path("promotions", items.Promotions.as_view()),
    path("promotions/<uuid:id>", items.OnePromotion.as_view()),
    path("promotions/<uuid:id>/verdicts", items.Verdicts.as_view()),
    path("requests", requests.Requests.as_view()),
    path("requests/<uuid:id>", requests.OneRequest.as_view()),
    path("requests/<uuid:id>/answers", requests.Answers.as_view()),
    path("disputes", disputes.Disputes.as_view()),
    path("policies/<slug:tier>", policies.OnePolicy.as_view()),
    path("briefing", briefings.Brief.as_view()),
    path("export", export.Export.as_view()),
    path("pushes", pushes.Pushes.as_view()),
    path("commons", commons.Settings.as_view()),
    path("commons/entries", commons.Entries.as_view()),
    path("commons/entries/<uuid:id>", commons.OneEntry.as_view()),
    path("commons/entries/<uuid:id>/endorsements", commons.EntryEndorsements.as_view()),
    path("subscriptions", commons.Subscriptions.as_view()),
    path("subscriptions/<uuid:id>", commons.OneSubscription.as_view()),
    path("subscriptions/<uuid:id>/readings", commons.Readings.as_view()),
]
