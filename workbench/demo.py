"""The demo project. Its conversations are made up; its items are whatever the model finds in them."""

import json
from importlib import resources

from django.db import transaction

from core.actions.projects import create_project, operator
from core.models import Project, User
from extraction.actions.backfills import start_backfill
from traces.actions.store import store_conversations
from traces.decoding import decode_messages
from traces.shapes import ParsedConversation
from workbench.first_run import start_with_a_starter

SLUG = "demo"


@transaction.atomic
def create_demo(administrator: User) -> None:
    if Project.objects.filter(slug=SLUG).exists():
        return
    project = create_project(administrator, SLUG)
    for sample in json.loads(resources.files("workbench").joinpath("demo.json").read_bytes()):
        conversation = ParsedConversation(
            sample["id"], "demo", decode_messages(sample["messages"]), sample["title"]
        )
        store_conversations(project, administrator, [conversation])
    actor = operator(SLUG)
    start_backfill(actor, start_with_a_starter(actor).id)
