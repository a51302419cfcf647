"""Handing a file to the browser."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header


def download(name: str, content: str | bytes, content_type: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name)
    return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})
