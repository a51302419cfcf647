"""Whether extraction confidence and trust bear out."""

from django.http import HttpResponse
from django.shortcuts import render

from core.roles import Ability
from core.views.base import PageRequest, project_page
from workbench.charts import intervals, share_of
from workbench.measures.taking import measures_of


@project_page
def calibration(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    measures = measures_of(request.actor.project)
    found = measures.calibration
    bands, months, levels = found["confidence"], found["months"], found["trust"]
    decided, served = sum(one["decided"] for one in bands), sum(one["items_now"] for one in levels)
    context = {
        "taken_at": measures.taken_at,
        "decided": decided,
        "has_served": served or any(one["item_months"] for one in levels),
        "bands": zip(
            bands,
            [share_of(one["decided"], decided) for one in bands],
            intervals([one["approval"] for one in bands], top=100),
            strict=True,
        ),
        "months": zip(
            months,
            [share_of(one["scored_high"], one["decided"]) for one in months],
            intervals([one["approval"] for one in months], top=100),
            strict=True,
        ),
        "levels": zip(
            levels,
            [share_of(one["items_now"], served) for one in levels],
            intervals([one["flagging"] for one in levels]),
            strict=True,
        ),
    }
    return render(request, "workbench/calibration.html", context)
