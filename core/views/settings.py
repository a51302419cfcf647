"""A project's settings pages."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from core.access import former_members
from core.actions import inviting, projects, tokens
from core.errors import Invalid
from core.roles import ABILITIES, Ability, Role
from core.spending import spent_today
from core.views.base import PageRequest, errors_on, go_to, project_page, site_url, version_seen
from core.views.handouts import hand_out, take_handout


class ExtractionForm(forms.Form):
    auto_extract = forms.BooleanField(
        required=False,
        label="Read new conversations automatically",
        help_text="Only what is written from now on. To read older ones, open a goal and start a backfill.",
    )
    daily_token_cap = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=10**15,
        help_text="For external models, each UTC day. One call takes a few thousand. Leave empty for no cap.",
    )


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label="What it is for")
    role = forms.ChoiceField(choices=Role.choices, initial=Role.CONTRIBUTOR)


class MemberForm(forms.Form):
    name = forms.CharField(label="User name")
    role = forms.ChoiceField(choices=Role.choices, initial=Role.CONTRIBUTOR)


@project_page
def extraction(request: PageRequest) -> HttpResponse:
    project = request.actor.project
    initial = {"auto_extract": project.auto_extract, "daily_token_cap": project.daily_token_cap}
    form = ExtractionForm(request.POST or None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            projects.change_settings(request.actor, version_seen(request), **form.cleaned_data)
            messages.success(request, "Saved.")
            return go_to(request, "settings")
    member = project.members.filter(user=request.user).first()
    return render(
        request, "core/settings.html", {"form": form, "member": member, "spent": spent_today(project)}
    )


@require_POST
@project_page
def auto_nominate(request: PageRequest) -> HttpResponse:
    on = bool(request.POST.get("on"))
    projects.set_auto_nominate(request.actor, on)
    messages.success(
        request, f"Your new items {'are now' if on else 'are no longer'} nominated automatically."
    )
    return go_to(request, "settings")


@never_cache
@project_page
def token_list(request: PageRequest) -> HttpResponse:
    actor = request.actor
    form = TokenForm(request.POST or None)
    if form.is_valid():
        return hand_out(
            request, go_to(request, "tokens"), secret=tokens.create_token(actor, **form.cleaned_data)
        )
    form.fields["role"].widget.choices = [
        choice for choice in Role.choices if actor.can(ABILITIES[choice[0]])
    ]
    live = tokens.tokens_for(actor).filter(revoked_at=None).order_by("-created_at")
    context = {"form": form, "tokens": live, "site": site_url(request), **take_handout(request)}
    return render(request, "core/tokens.html", context)


@require_POST
@project_page
def revoke_token(request: PageRequest, id: UUID) -> HttpResponse:
    tokens.revoke_token(request.actor, id)
    messages.success(request, "Token revoked.")
    return go_to(request, "tokens")


@never_cache
@project_page
def members(request: PageRequest) -> HttpResponse:
    actor = request.actor
    actor.require(Ability.ADMINISTER)
    if link_id := request.POST.get("withdraw"):
        user = inviting.withdraw_join_link(actor, link_id)
        messages.success(request, f"The link sent to {user.username} no longer works.")
        return go_to(request, "members")
    form = MemberForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            invitation = inviting.add_member(actor, **form.cleaned_data, site=site_url(request))
            return hand_out(request, go_to(request, "members"), **vars(invitation))
    everyone = actor.project.members.select_related("user").order_by(Lower("user__username"))
    context = {
        "form": form,
        "invitation": take_handout(request),
        "members": everyone,
        "join_links": inviting.open_join_links(actor),
        "roles": Role.values,
        "former": former_members(actor.project),
    }
    return render(request, "core/members.html", context)


@require_POST
@project_page
def member(request: PageRequest, id: UUID) -> HttpResponse:
    if request.POST.get("remove"):
        user = projects.remove_member(request.actor, id, version_seen(request))
        messages.success(request, f"Removed {user.username}. Their tokens and invitation no longer work.")
        is_shut_out = user == request.user and not user.is_superuser
        return redirect("projects") if is_shut_out else go_to(request, "purge-person", user.id)
    if request.POST.get("role") not in Role.values:
        raise Invalid("Choose a role.")
    changed = projects.change_role(request.actor, id, request.POST["role"], version_seen(request))
    messages.success(request, f"{changed.user.username} now has the role {changed.role}.")
    # An admin who has stepped down may no longer see the members.
    return go_to(
        request, "settings" if changed.user == request.user and changed.role != Role.ADMIN else "members"
    )
