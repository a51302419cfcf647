from django.urls import path

from knowledge.api import delivery, snapshot, trust

urlpatterns = [
    path("search", delivery.Search.as_view()),
    path("offers", delivery.Offers.as_view()),
    path("instructions", delivery.Instructions.as_view()),
    path("tags", delivery.Tags.as_view()),
    path("deliveries", delivery.Deliveries.as_view()),
    path("snapshot", snapshot.Snapshot.as_view()),
    path("items/<uuid:id>/endorsements", trust.Endorsements.as_view()),
    path("items/<uuid:id>/claims", trust.Claims.as_view()),
    path("invalidations", trust.Invalidations.as_view()),
    path("keys", trust.Keys.as_view()),
    path("keys/<uuid:id>", trust.OneKey.as_view()),
]
