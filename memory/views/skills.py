"""The list of skills, adding one, and downloading one."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page
from core.views.downloads import download
from knowledge.mirror.skills import zipped
from knowledge.trust import trust_of
from memory import skill_files
from memory.actions.skills import add_skill, serve_skill
from memory.api.skills import SkillSerializer
from memory.forms import SkillForm
from memory.queries.skills import skills_for

_OUTCOMES = {"new": "Skill sent to review.", "revised": "Your edit of this skill is saved."}


@project_page
def skill_list(request: PageRequest) -> HttpResponse:
    page = page_of(request, skills_for(request.actor))
    trust = trust_of(page.rows)
    rows = [
        (item, skill_files.description_of(item.claim.title, item.claim.content), trust[item.id])
        for item in page.rows
    ]
    return render(request, "memory/skills.html", {"page": page, "rows": rows})


@project_page
def new_skill(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    form = SkillForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with errors_on(form):
            result = add_skill(request.actor, form.cleaned_data["text"])
            outcome = _OUTCOMES.get(result.status, "Gleanwell has this skill already.")
            messages.success(request, f"{outcome} {result.detail}".strip())
            is_listed = skills_for(request.actor).filter(id=result.id).exists()
            return go_to(request, "item", result.id) if is_listed else go_to(request, "skills")
    return render(request, "memory/new_skill.html", {"form": form})


@require_GET
@project_page
def skill_file(request: PageRequest, id: UUID) -> HttpResponse:
    """The file that `gleanwell skills install` writes."""
    skill = serve_skill(request.actor, id)
    if not skill.item.is_served:
        messages.error(request, "That skill is not approved yet, so it cannot be downloaded.")
        return go_to(request, "skills")
    shown = SkillSerializer(skill).data
    name = shown["item"]["name"]
    return download(f"{name}.zip", zipped(name, skill_files.write(shown["item"] | shown)), "application/zip")
