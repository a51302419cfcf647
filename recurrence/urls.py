from django.urls import include, path

from recurrence import views

pages = [
    path("review/repeated", views.repeated, name="repeated"),
    path("review/repeated/<uuid:id>", views.settle, name="settle-repeats"),
    path("repeats/<int:id>/show", views.show_to_reviewers, name="show-repeat"),
]

urlpatterns = [path("p/<slug:slug>/", include(pages))]
