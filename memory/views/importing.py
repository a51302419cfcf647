"""The page that imports instruction files: choose or paste, see the preview, import."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import filesizeformat, pluralize
from django.urls import reverse

from core.errors import Invalid
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, project_page
from memory import uris
from memory.actions.importing import MOST_ITEMS, Imported, import_files
from memory.imports.sources import text_of
from memory.shapes import PASTED
from review.queries import reviewers_of

MOST_BYTES = 2**20


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class ImportForm(forms.Form):
    """Once valid, `cleaned_data["files"]` holds names and texts."""

    uploads = forms.Field(
        label="Files",
        required=False,
        widget=_FilesInput,
        help_text="AGENTS.md, CLAUDE.md, or rules for Cursor, Copilot, Windsurf or Cline. "
        f"Up to {filesizeformat(MOST_BYTES)} and {MOST_ITEMS:,} rules in all.",
    )
    text = forms.CharField(
        required=False, strip=False, label="Or paste instructions", widget=forms.Textarea({"rows": 10})
    )
    folder = forms.CharField(
        required=False,
        max_length=200,
        label="Only for this folder",
        help_text="For an AGENTS.md or CLAUDE.md from a subfolder, such as services/api. "
        "Leave it empty for rules that hold in the whole repository.",
    )

    def clean_folder(self) -> str:
        folder = uris.plain(self.cleaned_data["folder"]).strip("/")
        if ".." in folder.split("/") or "`" in folder:
            raise forms.ValidationError(
                "Give the folder from the top of the repository, such as services/api."
            )
        return "" if folder == "." else folder

    def clean(self) -> dict[str, Any]:
        fields = self.cleaned_data
        uploads, text = fields.get("uploads") or [], fields.get("text", "")
        if sum(upload.size for upload in uploads) + len(text.encode()) > MOST_BYTES:
            raise forms.ValidationError(
                f"That is more than {filesizeformat(MOST_BYTES)}. "
                "Choose fewer files, or use gleanwell knowledge import."
            )
        contents = [(upload.name, upload.read()) for upload in uploads]
        contents += [(PASTED, text.encode())] if text.strip() else []
        if not contents:
            raise forms.ValidationError("Choose a file, or paste some instructions.")
        try:
            return fields | {"files": [(name, text_of(content, name)) for name, content in contents]}
        except Invalid as problem:
            raise forms.ValidationError(problem.detail) from None


@project_page
def import_instructions(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.CONTRIBUTE)
    if "previewed" in request.POST:
        return _import(request)
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        files, folder = form.cleaned_data["files"], form.cleaned_data["folder"]
        with errors_on(form):
            context = {
                "imported": import_files(request.actor, files, folder, dry_run=True),
                # The browser holds the files until the person agrees, so a preview stores nothing.
                "previewed": signing.dumps([files, folder], salt=__name__, compress=True),
            }
            return render(request, "memory/import_preview.html", context)
    return render(request, "memory/import.html", {"form": form})


def _import(request: PageRequest) -> HttpResponse:
    try:
        files, folder = signing.loads(request.POST["previewed"], salt=__name__)
    except signing.BadSignature:
        raise Invalid("That preview can no longer be used. Choose the files again.") from None
    imported = import_files(request.actor, files, folder, dry_run=False)
    # Nobody decides on their own words while someone else could.
    others_decide = reviewers_of(request.actor.project).exclude(user=request.actor.user).exists()
    next_step = "Another member now reviews them" if others_decide else "Review them here"
    tell = messages.warning if imported.totals["error"] else messages.success
    tell(request, _outcome(imported, next_step))
    if others_decide or not request.actor.can(Ability.REVIEW):
        return redirect(f"{reverse('knowledge', args=[request.actor.project.slug])}?show=unreviewed")
    return go_to(request, "queue")


def _outcome(imported: Imported, next_step: str) -> str:
    new, known, refused = (imported.totals[status] for status in ("new", "known", "error"))
    sentences = [
        f"Imported {new:,} item{pluralize(new)}. {next_step}, and agents get each once it is approved."
        if new
        else "Nothing was new.",
        known and f"{known:,} {pluralize(known, 'was,were')} already known.",
        refused and f"{refused:,} {pluralize(refused, 'was,were')} refused, as the preview said.",
    ]
    return " ".join(sentence for sentence in sentences if sentence)
