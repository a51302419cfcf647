"""Signing in, and choosing a project."""

from django import forms
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from core.access import projects_of
from core.actions import accounts
from core.actions.projects import create_project
from core.errors import NotFound
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, project_page, refusal, signed_in

# A link is how a forgotten password is replaced, so its session need not know the old one.
CAME_BY_LINK = "came_by_link"


class ProjectForm(forms.Form):
    slug = forms.CharField(label="New project's name", help_text="Lower-case letters, digits and hyphens.")


@never_cache
def sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        link = accounts.find_sign_in_link(secret)
        if request.method != ("POST" if link.is_invitation else "GET"):
            return render(request, "core/invitation.html", {"link": link})
        accounts.spend_sign_in_link(secret)
    except NotFound as problem:
        return refusal(request, problem)
    login(request, link.user)
    request.session[CAME_BY_LINK] = True
    return redirect("password" if link.is_invitation else "home")


@signed_in
def password(request: PageRequest) -> HttpResponse:
    shape = SetPasswordForm if request.session.get(CAME_BY_LINK) else PasswordChangeForm
    form = shape(request.user, request.POST or None)
    form.fields["new_password1"].help_text = "At least 10 characters."
    form.fields["new_password2"].help_text = ""
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        request.session.pop(CAME_BY_LINK, None)
        messages.success(request, "Password saved.")
        return redirect("home")
    return render(request, "core/password.html", {"form": form})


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


@project_page
def project(request: PageRequest) -> HttpResponse:
    if request.actor.can(Ability.CONTRIBUTE):
        return go_to(request, "overview")
    return go_to(request, "knowledge" if request.actor.can(Ability.READ) else "tokens")
