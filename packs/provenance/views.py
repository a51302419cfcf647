"""The picture of a chain."""

from collections import Counter
from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.shortcuts import render

from core.errors import NotFound
from core.roles import Ability
from core.views.base import PageRequest, go_to, page_from, project_page
from packs.provenance.chains import chain_from
from packs.provenance.moltnet import graph_of

CLAIMS_A_PAGE = 20
MOST_FAULTS = 20


@project_page
def look_up(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.READ)
    asked, problem = request.GET.get("id", ""), ""
    if asked:
        try:
            # As it stands in a pulled file, it is in quotes.
            return go_to(request, "provenance", chain_from(request.actor, asked.strip(' "')).root.key)
        except NotFound as missing:
            problem = missing.detail
    return render(request, "provenance/look_up.html", {"asked": asked, "problem": problem})


@project_page
def picture(request: PageRequest, reference: str) -> HttpResponse:
    """Every claim is checked, and a page of them is drawn: those with a fault first."""
    chain = chain_from(request.actor, reference)
    claims = sorted(chain.claims, key=lambda claim: not claim.holds_fault)
    broken = chain.broken
    context = {
        "chain": chain,
        "root": chain.root,
        "page": page_from(request, lambda start, end: claims[start:end], CLAIMS_A_PAGE),
        "states": dict(Counter(hop.state.value for hop in chain.hops)),
        "broken": broken[:MOST_FAULTS],
        "more_broken": len(broken[MOST_FAULTS:]),
        "verify": f"provenance {chain.root.key}",
    }
    return render(request, "provenance/picture.html", context)


@project_page
def graph(request: PageRequest, id: UUID) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="provenance-{id}.json"'}
    return JsonResponse(graph_of(request.actor, id), headers=headers, json_dumps_params={"indent": 2})
