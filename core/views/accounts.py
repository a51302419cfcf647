"""Choosing a project, and joining one."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.access import projects_of
from core.actions import inviting
from core.actions.projects import create_project
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, project_page, signed_in


class ProjectForm(forms.Form):
    slug = forms.CharField(label="New project's name", help_text="Lower-case letters, digits and hyphens.")


@signed_in
def home(request: PageRequest) -> HttpResponse:
    first = list(projects_of(request.user)[:2])
    return redirect("project", first[0].slug) if len(first) == 1 else redirect("projects")


@signed_in
def projects(request: PageRequest) -> HttpResponse:
    form = ProjectForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            return redirect("project", create_project(request.user, form.cleaned_data["slug"].lower()).slug)
    return render(request, "core/projects.html", {"projects": projects_of(request.user), "form": form})


@signed_in
def join(request: PageRequest, secret: str) -> HttpResponse:
    link = inviting.find_join_link(request.user, secret)
    if request.method != "POST":
        return render(request, "core/join.html", {"link": link})
    inviting.join(link)
    return redirect("project", link.project.slug)


@project_page
def project(request: PageRequest) -> HttpResponse:
    if request.actor.can(Ability.CONTRIBUTE):
        return go_to(request, "overview")
    return go_to(request, "knowledge" if request.actor.can(Ability.READ) else "tokens")
