"""A pack as a file: its Markdown, or a skill to unpack."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from core.errors import Conflict
from core.views.base import PageRequest, go_to, project_page
from core.views.downloads import download
from knowledge.mirror import skills
from packs.actions.packs import render_pack
from packs.api.packs import PackSerializer, RenderingSerializer
from packs.queries import get_pack


@require_GET
@project_page
def pack_file(request: PageRequest, id: UUID, as_skill: bool) -> HttpResponse:
    """The same bytes as `packs render` and `packs install` give, and recorded as served like those."""
    try:
        rendering, _ = render_pack(request.actor, id)
    except Conflict as problem:
        messages.error(request, problem.detail)
        return go_to(request, "pack", id)
    pack = get_pack(request.actor, id)
    if not as_skill:
        return download(f"{pack.skill_name}.md", rendering.markdown, "text/markdown; charset=utf-8")
    file = skills.file_of(PackSerializer(pack).data, RenderingSerializer(rendering).data)
    return download(f"{pack.skill_name}.zip", skills.zipped(pack.skill_name, file), "application/zip")
