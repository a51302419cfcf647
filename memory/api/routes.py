from django.urls import path

from memory.api import commands, items, resources, skills, tags

urlpatterns = [
    path("entries", items.Entries.as_view()),
    path("proposals", items.Proposals.as_view()),
    path("revisions", items.Revisions.as_view()),
    path("items/<uuid:id>/context", items.ItemContext.as_view()),
    path("skills", skills.Skills.as_view()),
    path("skills/<uuid:id>", skills.OneSkill.as_view()),
    path("tags/details", tags.TagDetails.as_view()),
    path("tags/rename", tags.Rename.as_view()),
    path("tags/prune", tags.Prune.as_view()),
    path("resources", resources.Resources.as_view()),
    path("resources/untracked", resources.Untracked.as_view()),
    path("resources/<uuid:id>", resources.OneResource.as_view()),
    path("commands", commands.Commands.as_view()),
    path("commands/<uuid:id>", commands.OneCommand.as_view()),
]
