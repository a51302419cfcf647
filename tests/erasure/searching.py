"""Steps and checks that the tests of erasure share."""

import json

from django.apps import apps

from review.export.verifying import verify_export

# Redaction takes this for ordinary words, so it is stored.
SECRET = "plum-harbor-tango"


def erase(admin, text=SECRET):
    return admin.post(f"erasures/{admin.post('erasures', {'text': text}, 201)['id']}/confirm")


def holders(word=SECRET):
    """Every table in which the word stands."""
    tables = {model._meta.label: str(list(model.objects.values_list())) for model in apps.get_models()}
    return [label for label, rows in tables.items() if word.lower() in rows.lower()]


def faults(person, tmp_path):
    (path := tmp_path / "export.json").write_text(json.dumps(person.get("export")))
    report = verify_export(path)
    assert report.sound
    return report.faults


def said_in(person, conversation):
    return [message["text"] for message in person.list(f"conversations/{conversation}/messages")]


def send_span(person, number, *turns, conversation="traced"):
    roles = "user", "assistant"
    said = [
        {"role": roles[n % 2], "parts": [{"type": "text", "content": text}]} for n, text in enumerate(turns)
    ]
    attributes = {"gen_ai.conversation.id": conversation, "gen_ai.input.messages": json.dumps(said)}
    span = {
        "traceId": f"{number:032x}",
        "spanId": f"{number:016x}",
        "name": "chat",
        "startTimeUnixNano": number,
    }
    span["attributes"] = [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]
    assert (
        person.api.post("/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).status_code
        == 200
    )
