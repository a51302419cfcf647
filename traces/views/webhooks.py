"""Where sources deliver their webhooks."""

from uuid import UUID

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from core import vault
from core.access import get_or_refuse
from core.api.problems import response_to
from core.api.rates import count_request
from core.errors import Problem
from core.views.base import site_url
from traces import signatures
from traces.actions.sources import noting_refusals
from traces.actions.webhooks import deliver, sender_of
from traces.models import Webhook
from traces.views import door


def webhook_url(request: HttpRequest, webhook: Webhook) -> str:
    return site_url(request) + reverse("receive-webhook", args=[webhook.id])


@csrf_exempt
@require_POST
def receive(request: HttpRequest, id: UUID) -> HttpResponse:
    try:
        webhook = get_or_refuse(Webhook.objects.select_related("project"), id=id)
        with noting_refusals(sender_of(webhook)), door.admitted():
            signed = door.read_body(request)
            key = vault.unseal(webhook.sealed_key)
            message_id = signatures.verify(key, request.headers, request.GET, signed)
            count_request(webhook.id)
            with door.unpacked(request, signed) as body:
                imported = deliver(webhook, message_id, body)
    except (Problem, OperationalError) as error:
        return response_to(error)
    added = imported.added if imported else {}
    conversations = [{"id": key, "added": count} for key, count in added.items()]
    reply = {"conversations": conversations, "replayed": not imported}
    if imported and imported.unknown:
        reply["unknown_records"] = imported.unknown.as_json()
    return JsonResponse(reply)
