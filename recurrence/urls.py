from django.urls import include, path

from recurrence import views
from recurrence.quotes import views as quotes

pages = [
    path("review/repeated", views.repeated, name="repeated"),
    path("review/repeated/<uuid:id>", views.settle, name="settle-repeats"),
    path("repeats/<int:id>/show", views.show_to_reviewers, name="show-repeat"),
    path("repeats", views.all_repeats, name="repeats"),
    path("knowledge/<uuid:id>/split", quotes.split_item, name="split-item"),
    path("knowledge/<uuid:id>/quotes/<int:quote_id>/split", quotes.split_quote, name="split-quote"),
    path("knowledge/<uuid:id>/quotes/<int:quote_id>/withhold", quotes.withhold, name="withhold-quote"),
    path(
        "knowledge/<uuid:id>/private-quotes/split", quotes.split_private_quotes, name="split-private-quotes"
    ),
]

urlpatterns = [path("p/<slug:slug>/", include(pages))]
