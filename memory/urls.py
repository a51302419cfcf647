from django.urls import include, path

from memory import import_page, views

pages = [
    path("knowledge/import", import_page.import_instructions, name="import-instructions"),
    path("memory", views.diary, name="memory"),
    path("memory/skills", views.skill_list, name="skills"),
    path("memory/resources", views.resource_list, name="resources"),
    path("memory/resources/<uuid:id>", views.resource, name="resource"),
    path("memory/commands", views.command_list, name="commands"),
    path("memory/tags", views.tag_list, name="tags"),
]

urlpatterns = [path("p/<slug:slug>/", include(pages))]
