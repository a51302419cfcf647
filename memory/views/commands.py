"""The command history's page."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.views.base import ROWS_A_PAGE, Page, PageRequest, page_of, project_page
from memory.actions.commands import forget_command
from memory.queries.commands import commands_for, search_commands

_LONGEST_QUERY = 1000


@project_page
def command_list(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        if forget_command(request.actor, request.POST.get("forget")):
            messages.success(request, "That run is forgotten.")
        else:
            messages.success(
                request,
                "Its output is forgotten. The command stays, as it was approved with an item. An admin can delete it.",
            )
        return redirect(request.get_full_path())
    query, outcome = request.GET.get("q", "")[:_LONGEST_QUERY], request.GET.get("outcome", "")
    if query:
        page = Page(search_commands(request.actor, query, outcome, ROWS_A_PAGE), None, None)
    else:
        page = page_of(request, commands_for(request.actor, outcome))
    return render(request, "memory/commands.html", {"page": page})
