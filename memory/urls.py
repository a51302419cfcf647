from django.urls import include, path

from memory.views import commands, diary, importing, resources, skills, tags

pages = [
    path("knowledge/import", importing.import_instructions, name="import-instructions"),
    path("memory", diary.diary, name="memory"),
    path("memory/skills", skills.skill_list, name="skills"),
    path("memory/skills/new", skills.new_skill, name="new-skill"),
    path("memory/skills/<uuid:id>/skill.zip", skills.skill_file, name="skill-file"),
    path("memory/resources", resources.resource_list, name="resources"),
    path("memory/resources/new", resources.new_resource, name="new-resource"),
    path("memory/resources/<uuid:id>", resources.resource, name="resource"),
    path("memory/commands", commands.command_list, name="commands"),
    path("memory/tags", tags.tag_list, name="tags"),
]

urlpatterns = [path("p/<slug:slug>/", include(pages))]
