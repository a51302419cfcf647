"""The pages for sending traces: sources, upload and webhooks."""

from dataclasses import dataclass
from typing import BinaryIO, cast
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from core.errors import Invalid, TooLarge
from core.roles import Ability
from core.views.base import PageRequest, errors_on, go_to, page_of, project_page, site_url
from core.views.handouts import hand_out, take_handout
from traces import limits
from traces.actions import webhooks
from traces.actions.files import Imported, import_file
from traces.actions.sources import KEPT_FOR, Sender, note_refusal, sending
from traces.models import Channel, Webhook
from traces.otlp.reading import CAPTURE_SETTINGS
from traces.queries import refusals_for, sources_for, unknown_records_for
from traces.views import door
from traces.views.webhooks import webhook_url

REFUSALS_SHOWN = 50


class WebhookForm(forms.Form):
    name = forms.CharField(max_length=100)
    secret = forms.CharField(
        label="Secret, if the source sets its own",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "off"}, render_value=True),
    )


@dataclass(frozen=True)
class Outcome:
    """What the upload page says of one file."""

    name: str
    conversations: int
    messages: int
    corrected: int
    purged: int
    problem: str
    skipped: str
    unknown: str


@project_page
def sources(request: PageRequest) -> HttpResponse:
    page = page_of(request, sources_for(request.actor))
    context = {
        "page": page,
        "silent": [(one, CAPTURE_SETTINGS[one.convention]) for one in page.rows if one.spans_without_content],
        "refusals": refusals_for(request.actor)[:REFUSALS_SHOWN],
        "unknown_records": unknown_records_for(request.actor)[:REFUSALS_SHOWN],
        "days": KEPT_FOR.days,
        "site": site_url(request),
    }
    return render(request, "traces/sources.html", context)


@project_page
def upload(request: PageRequest) -> HttpResponse:
    request.actor.require(Ability.SEND)
    if request.method == "POST":
        if not (files := request.FILES.getlist("files")):
            raise Invalid("Choose at least one file.")
        with sending(request.actor, Channel.UPLOAD) as sender, door.admitted():
            taken = [vars(_take(sender, file)) for file in files]
        return hand_out(request, go_to(request, "upload"), outcomes=taken)
    outcomes = take_handout(request).get("outcomes", [])
    context = {
        "outcomes": outcomes,
        "added": any(outcome["messages"] for outcome in outcomes),
        "most_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        "most_bytes": limits.UPLOAD_BYTES,
    }
    return render(request, "traces/upload.html", context)


def _take(sender: Sender, file: UploadedFile) -> Outcome:
    if (file.size or 0) > limits.UPLOAD_BYTES:
        imported = Imported(problem=TooLarge("The file is too large to upload. Use gleanwell traces import."))
    else:
        imported = import_file(sender, cast(BinaryIO, file.file))
    if imported.problem:
        note_refusal(sender, imported.problem.code, f"{file.name}: {imported.problem.detail}")
    return Outcome(
        name=file.name or "",
        conversations=len(imported.added),
        messages=imported.messages,
        corrected=imported.corrected,
        purged=imported.purged,
        problem=imported.problem.detail if imported.problem else "",
        skipped=imported.skipped,
        unknown=str(imported.unknown) if imported.unknown else "",
    )


@never_cache
@project_page
def webhook_list(request: PageRequest) -> HttpResponse:
    form = WebhookForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            return _show_secret(request, *webhooks.create_webhook(request.actor, **form.cleaned_data))
    listed = [(webhook, webhook_url(request, webhook)) for webhook in webhooks.webhooks_for(request.actor)]
    return render(
        request, "traces/webhooks.html", {"form": form, "webhooks": listed, **take_handout(request)}
    )


@require_POST
@project_page
def replace_secret(request: PageRequest, id: UUID) -> HttpResponse:
    return _show_secret(request, *webhooks.replace_secret(request.actor, id))


@require_POST
@project_page
def delete_webhook(request: PageRequest, id: UUID) -> HttpResponse:
    webhooks.delete_webhook(request.actor, id)
    messages.success(request, "Webhook deleted. What it sent stays.")
    return go_to(request, "webhooks")


def _show_secret(request: PageRequest, webhook: Webhook, secret: str) -> HttpResponse:
    url = webhook_url(request, webhook)
    return hand_out(request, go_to(request, "webhooks"), name=webhook.name, url=url, secret=secret)
