from django.urls import include, path

from packs.provenance import views as provenance
from packs.trials import urls as trials
from packs.views import datasets, downloads, packs

pages = [
    path("packs", packs.catalog, name="packs"),
    path("packs/new", packs.builder, name="new-pack"),
    path("packs/<uuid:id>", packs.pack, name="pack"),
    path("packs/<uuid:id>/supersede", packs.builder, name="supersede-pack"),
    path("packs/<uuid:id>/pack.md", downloads.pack_file, {"as_skill": False}, name="pack-markdown"),
    path("packs/<uuid:id>/skill.zip", downloads.pack_file, {"as_skill": True}, name="pack-skill"),
    path("packs/<uuid:id>/provenance.json", provenance.graph, name="provenance-graph"),
    path("provenance", provenance.look_up, name="look-up"),
    path("provenance/<slug:reference>", provenance.picture, name="provenance"),
    path("packs/datasets", datasets.dataset_list, name="datasets"),
    path("packs/datasets/<uuid:id>", datasets.dataset, name="dataset"),
    *trials.pages,
]

urlpatterns = [path("p/<slug:slug>/", include(pages))]
