"""The export, as a download."""

import json

from django.http import HttpResponse

from core.views.base import PageRequest, project_page
from core.views.downloads import download
from review.export.writing import export_project


@project_page
def export(request: PageRequest) -> HttpResponse:
    document = json.dumps(export_project(request.actor), indent=1, ensure_ascii=False)
    return download(f"{request.actor.project.slug}-export.json", document, "application/json")
