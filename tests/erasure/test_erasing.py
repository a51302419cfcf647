import json
from datetime import timedelta
from urllib.parse import quote, quote_plus

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.models import BinaryField
from django.utils import timezone

from core import erasures, jobs
from core.actions.projects import lock_project
from core.errors import Unavailable
from core.marks import BLACK
from core.models import Erasure, Job
from extraction.actions import running
from knowledge.models import Evidence
from memory.actions.deriving import derive_commands
from memory.models import Origin
from packs.provenance.chains import chain_from
from packs.trials.models import Trial
from packs.trials.verifying import faults_in
from tests.erasure.searching import SECRET, erase, faults, holders, said_in, send_span
from tests.furnished import furnish
from tests.knowledge import OwnKey, endorse, extracted, published, served, trust
from tests.people import settle
from tests.scripted import Extractor, is_extraction, item
from traces.actions.webhooks import deliver
from traces.models import Webhook
from workbench.erase import actions, columns, rewriting
from workbench.purge.actions import purge_withdrawn_entries

GONE = BLACK * len(SECRET)
RULE = f"Always sign in to staging with {SECRET} first."


def run_due_jobs():
    Job.objects.update(due_at=timezone.now())
    jobs.work()


def is_sound(person, reference):
    return not any(hop.holds_fault for hop in chain_from(person.actor, str(reference)).hops)


def test_an_admin_sees_where_a_text_stands_then_erases_it_and_the_lesson_stays(
    admin, teammate, reviewer, model, tmp_path
):
    admin.start_extracting()
    lesson = extracted(teammate, f"{RULE} Thanks.", f"I signed in with {SECRET}.")
    reviewer.decide(teammate.nominate(lesson["id"]), basis=f"{SECRET} works.")
    endorse(reviewer, lesson["id"], basis=f"Used {SECRET} today.")
    trusted = trust(admin, lesson["id"])["confidence"]

    counted = admin.open("settings/erase").press("Find it", text=f" \u200b{SECRET}\r\n")
    assert "Messages 2" in counted.text and "Quotes 1" in counted.text and "(approved)" in counted.text
    assert "A conversation of teammate" in counted.text and "Thanks" not in counted.text
    assert SECRET not in str(counted.html) + counted.address and "traces.Message" in holders()
    assert "Erased." in counted.press("Erase it").text

    # The title was cut in the middle of the text.
    assert holders(SECRET[:6]) == [] and served(admin) == [RULE.replace(SECRET, GONE)]
    [found] = admin.list("search", q="sign in to staging")
    assert found["tier"] == "team" and found["claim"]["claim_id"] != lesson["claim"]["claim_id"]
    assert found["trust"]["confidence"] == trusted
    [quoted] = found["evidence_refs"]
    assert quoted["quote"] in said_in(teammate, quoted["conversation_id"])[0]
    assert not faults(admin, tmp_path) and is_sound(admin, lesson["id"])
    log = admin.page("settings/log")
    assert "looked for a text to erase" in log and "erased a text" in log


def test_a_text_that_stands_in_everything_leaves_every_table_and_all_still_verifies(
    admin, teammate, model, tmp_path
):
    pages = furnish(admin, teammate, SECRET)
    seen = {"uri": f"docs:{SECRET}", "snapshot": SECRET, "description": SECRET}
    teammate.post("resources", {"resources": [seen]})
    teammate.post("commands", {"commands": [{"command": f"login {SECRET}", "outcome": "success"}]})
    admin.post("datasets")
    settle()
    before, stood_in = served(admin), holders()
    sound = [
        row["id"] for path in ("items", "packs") for row in admin.list(path) if is_sound(admin, row["id"])
    ]
    assert len(stood_in) > 15 and len(sound) > 5
    assert erase(admin)["status"] == "done"
    assert holders() == []
    assert served(admin) == sorted(content.replace(SECRET, GONE) for content in before)
    assert not faults(admin, tmp_path) and not faults_in(Trial.objects.get())
    assert all(is_sound(admin, reference) for reference in sound)
    for page in pages:
        response = admin.browser.get(page, follow=True)
        assert response.status_code < 500 and SECRET not in response.content.decode(), page
    pack = admin.list("packs")[0]["id"]
    assert (
        "Use pnpm" in admin.post(f"packs/{admin.post(f'packs/{pack}/refresh')['id']}/renderings")["markdown"]
    )
    settle()
    assert holders() == []


def test_it_leaves_the_keys_and_values_of_json_that_a_user_wrote(admin):
    item_id = admin.post("proposals", {"items": [{"content": "Use pnpm."}]})["results"][0]["id"]
    Origin.objects.filter(item=item_id).update(unit={"client_id": SECRET, SECRET: [{"author": SECRET}]})
    erase(admin)
    assert Origin.objects.get().unit == {"client_id": GONE, GONE: [{"author": GONE}]}


def test_a_webhook_cannot_bring_it_back(admin):
    erase(admin)
    webhook = Webhook.objects.get(id=admin.post("webhooks", {"name": "relay"})["id"])
    deliver(webhook, "1", json.dumps({"messages": [{"role": "user", "content": RULE}]}).encode())
    assert admin.list("conversations")[0]["message_count"] == 1 and holders() == []


def test_a_pack_keeps_its_lesson(admin):
    pack = admin.post("packs", {"name": "staging", "item_ids": [admin.publish(RULE)]})["id"]
    first = admin.post(f"packs/{pack}/renderings")
    erase(admin)
    again = admin.post(f"packs/{pack}/renderings")
    assert again["markdown"].count(RULE.replace(SECRET, GONE)) == 1 and again["cid"] != first["cid"]
    assert holders() == [] and is_sound(admin, pack)


def test_a_pending_wording_can_still_be_approved_but_not_by_its_author(admin, reviewer, tmp_path):
    promotion = reviewer.nominate(reviewer.write(RULE, tags=[SECRET]))
    erase(admin)
    reviewer.decide(promotion, expect=403)
    admin.decide(promotion)
    assert served(admin) == [RULE.replace(SECRET, GONE)] and not faults(admin, tmp_path)


def test_a_claim_that_a_client_signed_is_replaced_and_cannot_be_sent_again(admin, teammate, tmp_path):
    claim = OwnKey(teammate).claim(f"Staging\n\n{RULE}")
    admin.decide(teammate.nominate(teammate.post("items", {"claim": claim})["id"]))
    erase(admin)
    assert teammate.post("items", {"claim": claim}, 400)["code"] == "holds_secret"
    assert holders() == [] and not faults(admin, tmp_path)


def test_the_commons_and_its_followers_get_the_entry_without_the_text(admin, teammate, outsider, model):
    published(teammate, admin, RULE)
    outsider.post("subscriptions")
    settle()
    erase(admin)
    settle()
    purge_withdrawn_entries()
    assert holders() == []
    assert [entry["content"] for entry in outsider.queue()] == [RULE.replace(SECRET, GONE)]


def test_other_projects_keep_the_text_and_may_store_it_again(admin, outsider):
    admin.say(RULE), outsider.publish(RULE)
    theirs = outsider.say(RULE)
    erase(admin)
    admin.say(RULE)
    assert said_in(outsider, theirs) == said_in(outsider, outsider.say(RULE)) == served(outsider) == [RULE]


ODD = 'tea for "two" & müsli/at=+\\4\nin the garden'


@pytest.mark.parametrize(
    "spell",
    [
        str,
        str.upper,
        lambda text: text.replace("\n", "\r\n    "),
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(json.dumps(text, ensure_ascii=False)[1:-1], ensure_ascii=False)[1:-1],
        lambda text: json.dumps(text.replace("\n", "\r\n"))[1:-1].replace("/", "\\/"),
        lambda text: json.dumps(text)[1:-1].replace("&", r"\u0026").replace("=", r"\u003d"),
        quote,
        quote_plus,
    ],
)
def test_it_is_found_however_it_was_escaped_and_inside_a_longer_word(admin, spell):
    said = f"Päste x{spell(ODD)}y here."
    earlier = admin.say(said)
    erase(admin, ODD.replace("\n", "\r\n"))
    expected = [f"Päste x{BLACK * len(spell(ODD))}y here."]
    assert said_in(admin, earlier) == said_in(admin, admin.say(said)) == expected


def test_half_of_it_in_a_title_or_a_quote_goes_too(admin, model):
    phrase = "the purple heron sleeps. Beneath a quince tree"
    said = f"Before we start on the release, a reminder: always greet with {phrase} at the door."
    admin.start_extracting()
    extracted(admin, said)
    assert {"traces.Conversation", "knowledge.Evidence"} <= set(holders("the purple"))
    erase(admin, phrase)
    admin.say(said)
    assert not {"traces.Conversation", "knowledge.Evidence"} & set(holders("the purple"))
    assert all(quoted.quote in quoted.message.text for quoted in Evidence.objects.all())


def test_a_resend_adds_only_what_is_new_also_under_an_id_that_held_the_text(admin):
    for name in ("plain", f"session of {SECRET}"):
        conversation = admin.say(RULE, f"Signed in with {SECRET}.", name=name)
        erase(admin)
        assert admin.say(RULE, f"Signed in with {SECRET}.", f"Again: {SECRET}", name=name) == conversation
        assert len(said_in(admin, conversation)) == 3 and holders() == []
        for erasure in admin.list("erasures"):
            admin.call("delete", f"erasures/{erasure['id']}")


def test_spans_that_repeat_an_erased_history_add_only_what_is_new(admin):
    send_span(admin, 1, RULE)
    erase(admin)
    send_span(admin, 1, RULE), send_span(admin, 2, RULE, "Done.", f"Now {SECRET} again.")
    [conversation] = admin.list("conversations")
    assert conversation["message_count"] == 3 and holders() == []


def test_a_correction_of_stored_messages_keeps_it_erased_and_the_rest_readable(admin):
    def send(text, reader_version):
        message = {"key": "m1", "speaker": "human", "kind": "text", "text": text}
        conversation = {"external_id": "c", "source": "chat", "messages": [message]}
        return admin.post("imports", {"conversations": [conversation], "reader_version": reader_version})

    conversation = send(f"Note:  {RULE}", 0)["conversations"][0]["id"]
    erase(admin)
    send(f"Note: {RULE}", 1)
    assert said_in(admin, conversation) == [f"Note: {RULE}".replace(SECRET, GONE)] and holders() == []


def test_it_stays_out_by_every_door(admin, teammate, model):
    erase(admin)
    model.respond = lambda request: (
        {"items": [item("Always pin versions.", f"Pin versions, says {SECRET}.")]}
        if is_extraction(request)
        else Extractor()(request)
    )
    admin.start_extracting(name=f"Rules of {SECRET}")
    assert GONE in extracted(teammate, "Always pin versions.")["content"]
    written = teammate.write(RULE, f"About {SECRET}", tags=[SECRET], refs=[f"https://example.com/{SECRET}"])
    admin.decide(teammate.nominate(written), basis=SECRET)
    endorse(teammate, written, "contradict", basis=SECRET)
    teammate.open("knowledge/new").press("", title=SECRET, content=f"Typed {SECRET}.")
    teammate.post("proposals", {"items": [{"content": f"Proposed {SECRET}."}]})
    teammate.post("commands", {"commands": [{"command": f"login {SECRET}", "outcome": "success"}]})
    assert not teammate.post("tools/propose", {"arguments": {"items": [{"content": f"Told {SECRET}."}]}})[
        "is_error"
    ]
    insight = {"summary": SECRET, "detail": SECRET, "action": SECRET}
    assert (
        teammate.api.post("/cq/api/v1/knowledge", {"domains": [SECRET], "insight": insight}).status_code < 300
    )
    teammate.list("search", q="staging", conversation=SECRET)
    teammate.say(RULE, name=SECRET), send_span(teammate, 1, RULE, conversation=f"{SECRET} 2")
    settle(), derive_commands()
    assert holders() == []


def test_an_extraction_under_way_writes_nothing_back(admin, model, monkeypatch):
    real = running.extract

    def extract_during_an_erasure(*arguments):
        monkeypatch.setattr(running, "extract", real)
        extraction = real(*arguments)
        erase(admin)
        return extraction

    monkeypatch.setattr(running, "extract", extract_during_an_erasure)
    admin.start_extracting()
    assert extracted(admin, RULE)["content"] == RULE.replace(SECRET, GONE) and holders() == []


def test_a_write_that_began_before_an_erasure_is_refused(admin):
    project = admin.actor.project
    with erasures.following(project):
        erase(admin)
        with pytest.raises(Unavailable):
            lock_project(project)


def test_what_slipped_in_without_a_lock_goes_a_minute_later(admin):
    erase(admin)
    admin.actor.project.tags.create(name="late", description=SECRET)
    Erasure.objects.update(erased_at=timezone.now() - timedelta(minutes=2))
    run_due_jobs()
    assert holders() == [] and not Job.objects.exists() and Erasure.objects.get().status == "done"


def test_a_job_finishes_what_a_request_had_no_time_for_or_crashed_in(admin, monkeypatch):
    admin.publish(RULE), admin.say(RULE)
    monkeypatch.setattr(actions, "REQUEST_SECONDS", -1)
    counting = admin.open("settings/erase").press("Find it", text=SECRET)
    path = f"erasures/{counting.address.rpartition('/')[2]}"
    assert "Counting" in counting.text and admin.post(f"{path}/confirm", expect=409)
    run_due_jobs()
    assert admin.post(f"{path}/confirm", expect=202)["status"] == "erasing"
    with monkeypatch.context() as crashing:
        crashing.setattr(rewriting, "erase_from_item", lambda *arguments: 1 / 0)
        run_due_jobs()
    assert "traces.Message" not in holders() and "knowledge.Claim" in holders()
    run_due_jobs()
    assert admin.get(path)["status"] == "done" and holders() == []


def test_names_that_differed_only_in_erased_text_stay_apart(admin):
    admin.add_goal(f"Keep {SECRET}"), admin.add_goal("Keep pear-valley-mambo")
    erase(admin), erase(admin, "pear-valley-mambo")
    assert len({goal["name"] for goal in admin.list("goals")}) == 2 and holders("mambo") == []


@pytest.mark.parametrize(
    "text", ["the", "a b c d e f g", "aaaaaaaaaaab", "[REDACTED]", f"key {GONE}", "xyz." * 2501]
)
def test_a_text_that_would_wreck_the_project_is_refused(admin, text):
    admin.post("erasures", {"text": text}, 400)
    assert admin.open("settings/erase").press("Find it", text=text).html.select(".error")
    assert not Erasure.objects.exists()


def test_a_common_phrase_is_counted_but_not_erased(admin):
    for number in range(actions.MOST_ITEMS + 1):
        admin.write(f"Check the database before step {number}.")
    counted = admin.open("settings/erase").press("Find it", text="the database")
    assert "too common" in counted.text and "Erase it" not in counted.text
    admin.post(f"erasures/{admin.list('erasures')[0]['id']}/confirm", expect=409)


def test_a_count_that_is_not_confirmed_changes_nothing_and_is_forgotten(admin):
    admin.post("erasures", {"text": SECRET})
    assert said_in(admin, admin.say(RULE)) == [RULE]
    Erasure.objects.update(created_at=timezone.now() - timedelta(hours=2))
    actions.forget_unconfirmed()
    assert admin.list("erasures") == []


def test_it_is_still_recognised_under_a_new_secret_key(admin, settings):
    erase(admin)
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "a new key" * 8, [settings.SECRET_KEY]
    call_command("reseal")
    settings.SECRET_KEY_FALLBACKS = []
    assert erasures.recogniser_of(Erasure.objects.all()).black_out(SECRET) == GONE


def test_every_column_is_searched_or_declared_to_hold_no_users_text(db):
    """If this fails, see docs/reference/erasure.md."""
    models = apps.get_models(include_auto_created=True)
    unreached = {
        model._meta.label for model in models if columns.text_columns(model) and model not in columns.tables()
    }
    assert unreached == columns.OF_THE_INSTANCE
    fields = [field for model in models for field in model._meta.fields]
    in_bytes = {
        str(field) for field in fields if isinstance(field, BinaryField) and "sealed_" not in field.name
    }
    assert in_bytes == columns.BYTES.keys()
    declared = {f"{label}.{name}" for label, names in columns.NO_USERS_TEXT.items() for name in names.split()}
    assert declared <= set(map(str, fields))
    with_model = {model._meta.db_table for model in models}
    assert set(connection.introspection.table_names()) - with_model <= {"django_migrations", "sqlite_stat1"}
    signed = {
        model for model in columns.tables() if "signature" in {field.name for field in model._meta.fields}
    }
    assert {
        model for model in signed if "body" in columns.tables()[model].columns
    } <= rewriting.REWRITERS.keys()
