"""The page that shows what agents were given."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from core.errors import Invalid
from core.views.base import PageRequest, page_of, project_page
from knowledge.models import Delivery
from knowledge.queries import get_item
from knowledge.servings import conversations_of, deliveries_for

ITEMS_EACH = 10


class FilterForm(forms.Form):
    item = forms.UUIDField(required=False)
    conversation = forms.UUIDField(required=False)
    channel = forms.ChoiceField(required=False, choices=Delivery.Channel.choices)


@project_page
def delivery_list(request: PageRequest) -> HttpResponse:
    actor, form = request.actor, FilterForm(request.GET)
    if not form.is_valid():
        raise Invalid("That filter is not valid.")
    asked = form.cleaned_data
    page = page_of(request, deliveries_for(actor, **asked, items_each=ITEMS_EACH))
    conversations = conversations_of(actor, page.rows)
    context = {
        **asked,
        "item": asked["item"] and get_item(actor, asked["item"]),
        "channels": Delivery.Channel.choices,
        "page": page,
        "rows": [(one, one.item_count - len(one.listed), conversations.get(one.id)) for one in page.rows],
    }
    return render(request, "workbench/served.html", context)
