from django.urls import path

from review import views

urlpatterns = [
    path("p/<slug:slug>/review", views.queue, name="queue"),
    path("p/<slug:slug>/review/mine", views.my_items, name="my-items"),
    path("p/<slug:slug>/review/<uuid:id>", views.queue, name="promotion"),
    path("p/<slug:slug>/review/<uuid:id>/verdict", views.verdict, name="verdict"),
]
