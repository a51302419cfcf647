from django.urls import path

from review.api import commons, governance, items, pushes

urlpatterns = [
    path("items", items.Items.as_view()),
    path("items/<uuid:id>", items.OneItem.as_view()),
    path("items/<uuid:id>/promotions", items.Nominations.as_view()),
    path("items/<uuid:id>/relations", governance.Relations.as_view()),
    path("items/<uuid:id>/resolutions", governance.Resolutions.as_view()),
    path("items/<uuid:id>/commons", commons.ItemEntry.as_view()),
    path("promotions", items.Promotions.as_view()),
    path("promotions/<uuid:id>", items.OnePromotion.as_view()),
    path("promotions/<uuid:id>/verdicts", items.Verdicts.as_view()),
    path("disputes", governance.Disputes.as_view()),
    path("policies/<slug:tier>", governance.OnePolicy.as_view()),
    path("briefing", governance.Brief.as_view()),
    path("export", governance.Export.as_view()),
    path("pushes", pushes.Pushes.as_view()),
    path("commons", commons.Settings.as_view()),
    path("commons/entries", commons.Entries.as_view()),
    path("commons/entries/<uuid:id>", commons.OneEntry.as_view()),
    path("commons/entries/<uuid:id>/endorsements", commons.EntryEndorsements.as_view()),
    path("subscriptions", commons.Subscriptions.as_view()),
    path("subscriptions/<uuid:id>", commons.OneSubscription.as_view()),
    path("subscriptions/<uuid:id>/readings", commons.Readings.as_view()),
]
