from django.urls import include, path

from recurrence import views

pages = [
    path("review/repeated", views.repeated, name="repeated"),
    path("review/repeated/<uuid:id>", views.settle, name="settle-repeats"),
    path("repeats/<int:id>/show", views.show_to_reviewers, name="show-repeat"),
    path("repeats/<int:id>/strike", views.strike_out, name="strike-repeat"),
]

urlpatterns = [path("p/<slug:slug>/", include(pages))]
