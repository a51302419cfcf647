"""The administrator's choice of embedding model."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from core.access import require_administrator
from core.actions.endpoints import embedding_state, use_embedding_endpoint, use_local_embeddings
from core.embeddings import local
from core.views.base import PageRequest, errors_on, go_to, project_page, version_seen
from knowledge.vectors import progress
from workbench.views.model_forms import AddressForm


@never_cache
@project_page
def embedding_model(request: PageRequest) -> HttpResponse:
    require_administrator(request.user)
    if "local" in request.POST:
        use_local_embeddings(request.user, version_seen(request))
        messages.success(request, "The local model is now in use.")
        return go_to(request, "embedding-model")
    form = AddressForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            use_embedding_endpoint(request.user, **form.cleaned_data, version=version_seen(request))
            messages.success(request, "The endpoint answered, and is now in use.")
            return go_to(request, "embedding-model")
    context = {"form": form, "progress": progress(), "wanted": local.wanted(), "state": embedding_state()}
    return render(
        request, "workbench/embeddings.html#state" if request.htmx else "workbench/embeddings.html", context
    )
