"""The tags' page."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from core.views.base import PageRequest, go_to, project_page, version_seen
from knowledge.wording import LONGEST_TAG
from memory.actions import tags
from memory.queries.tags import get_tag, tags_for


@project_page
def tag_list(request: PageRequest) -> HttpResponse:
    actor, form = request.actor, request.POST
    if request.method != "POST":
        name = request.GET.get("tag", "").strip()[:LONGEST_TAG]
        context = {
            "tags": tags_for(actor, order=request.GET.get("order", "")),
            "chosen": get_tag(actor, name) if name else None,
        }
        return render(request, "memory/tags.html", context)
    if "prune" in form:
        messages.success(request, f"Pruned: {', '.join(tags.prune_tags(actor)) or 'nothing'}.")
    elif "to" in form:
        renamed = tags.rename_tag(actor, form.get("name", ""), form["to"], version_seen(request))
        messages.success(request, _in_words(renamed))
    else:
        tags.describe_tag(actor, form.get("name", ""), form.get("description", ""), version_seen(request))
        messages.success(request, "Description saved.")
    return go_to(request, "tags")


def _in_words(renamed: tags.Renamed) -> str:
    outcomes = {
        "Retagged {}.": renamed.changed,
        "For {}, the new tag waits for review.": renamed.pending,
        "The old tag stays on {}, as only a reviewer retags what is approved.": renamed.left,
    }
    said = [words.format(f"{count:,} item{pluralize(count)}") for words, count in outcomes.items() if count]
    return " ".join(said) or "No item has that tag, so only its description has moved."
