"""The furnished project with a person of each role, and an object for each name that routes.txt uses."""

import json
from dataclasses import dataclass, field
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.test import Client

from core import jobs
from core.actions.accounts import create_sign_in_link
from core.actions.endpoints import save_endpoint
from core.actions.inviting import add_member
from core.actions.projects import remove_member
from core.models import Endpoint, User
from core.signing import Signer, timestamp
from core.versions import version_of
from extraction.models import Run
from gleanwell.cq.units import unit_id
from knowledge.gaps.actions import note_gap
from knowledge.models import Evidence, Publication
from memory.queries.tags import get_tag
from packs.cids import output_cid
from packs.models import Example
from recurrence.models import Repeat
from review.models import Verdict
from tests.furnished import furnish
from tests.people import Person, settle
from traces.signatures import secret_of
from workbench.digest import digest_for

# `owner` is a contributor who owns most of the objects, and `administrator` is the instance's.
ROLES = {
    "ingest": "ingest",
    "reader": "reader",
    "contributor": "contributor",
    "owner": "contributor",
    "reviewer": "reviewer",
    "admin": "admin",
    "administrator": "admin",
}
PEOPLE = ["signed-out", "outsider", *ROLES]

# A word that stands only in each kind of text.
PRIVATE, UNNOMINATED, UNOWNED, NOMINATED, APPROVED = "quokka", "numbat", "dugong", "pangolin", "axolotl"
SEALED = "sealed-tuatara"
WEBHOOK_KEY = b"a webhook's key, of thirty bytes"


@dataclass
class Stage:
    people: dict
    names: dict
    # Each person's Cookie header.
    sessions: dict
    client: Client = field(default_factory=lambda: Client(raise_request_exception=False))


def set_stage(model):
    """`model` is the fake that is set as the default model. No address but its own is ever configured."""
    people = {name: Person("acme", name, ROLES[name]) for name in ("administrator", "owner")}
    furnish(people["administrator"], people["owner"])
    people |= {name: Person("acme", name, role) for name, role in ROLES.items() if name not in people}
    people |= {"signed-out": None, "outsider": Person("elsewhere", "outsider", "admin")}
    people["owner"].page("settings/auto-nominate", {"off": "yes"})
    names = {"model_url": model.url, "password": "the usual password"}
    for add in (_trials, _repeats, _conversations, _items, _records, _gaps, _packs, _settings):
        names |= add(people, names)
    for person in filter(None, people.values()):
        # The first use of a token is noted, which is a write.
        person.get("me")
    User.objects.update(password=make_password(names["password"]))
    sessions = {name: _session_of(person) for name, person in people.items() if person}
    return Stage(people, names, sessions)


def _session_of(person):
    person.browser.force_login(person.actor.user)
    cookie = person.browser.cookies[settings.SESSION_COOKIE_NAME]
    return f"{cookie.key}={cookie.value}"


def _conversations(people, names):
    owner, reviewer = people["owner"], people["reviewer"]
    goal = reviewer.list("goals")[0]["id"]
    conversation = owner.say(
        f"The {PRIVATE} account is late with pnpm.",
        f"Noted: {PRIVATE}.",
        f"Never let pnpm near {UNNOMINATED}.",
    )
    unowned = people["ingest"].say(f"Is pnpm up for {UNOWNED}?", f"It is, for {UNOWNED}.")
    settle()
    dry_run = reviewer.post(f"goals/{goal}/dry-runs", {"conversation_ids": [unowned]})["id"]
    jobs.work()
    run = Run.objects.get(conversation=conversation)
    Run.objects.filter(id=run.id).update(status=Run.Status.FAILED)
    return {
        "goal": goal,
        "conversation": conversation,
        "unowned": unowned,
        "extracted": run.conversation.evidence.get().item_id,
        "run": run.id,
        "dry_run": dry_run,
        "backfill": reviewer.post(f"goals/{goal}/backfills")["id"],
    }


def _items(people, names):
    owner, reviewer = people["owner"], people["reviewer"]

    def write(word, text, **fields):
        return owner.write(f"{text} with pnpm for {word}.", f"{text} for {word}", tags=[word], **fields)

    local, pending = write(UNNOMINATED, "Cache the store"), write(NOMINATED, "Pin the engine")
    promotion = owner.nominate(pending)
    item, other = write(APPROVED, "Freeze the lock file"), write(APPROVED, "Thaw the lock file")
    for one in (item, other):
        reviewer.decide(owner.nominate(one))
    for one in (local, other):
        owner.post(f"items/{one}/relations", {"kind": "contradicts", "item_id": item})
    owner.post(f"items/{item}/endorsements", {"verdict": "contradict", "basis": "Not on Windows."})
    entry = Publication.objects.first()
    people["admin"].patch("policies/team", {"approvals": 2})
    request = people["admin"].patch(f"items/{other}", {"status": "archived"})["request"]["id"]
    people["admin"].patch("policies/team", {"approvals": 1})
    return {
        "request": request,
        "local": local,
        "pending": pending,
        "promotion": promotion,
        "claim": owner.get(f"promotions/{promotion}")["claim_id"],
        "item": item,
        "item_claim": owner.get(f"items/{item}")["claim"]["claim_id"],
        "item_version": owner.get(f"items/{item}")["version"],
        "local_version": owner.get(f"items/{local}")["version"],
        "entry_version": version_of(entry.state),
        "other": other,
        "unit": unit_id(UUID(item)),
        "batch": Verdict.objects.get(promotion__item=_undoable(owner, reviewer)).batch,
        "entry": entry.id,
        "shared": entry.item_id,
    }


def _repeats(people, names):
    owner, rule = people["owner"], f"Never skip {APPROVED} checks."
    item = owner.write(rule)
    people["reviewer"].decide(owner.nominate(item))
    owner.say(f"Ship {PRIVATE}.", "Shipped.", rule)
    settle()
    repeat = Repeat.objects.get(item=item)
    Evidence.objects.filter(repeat=repeat).update(quote=f"{rule} Ask {UNNOMINATED}.")
    owner.say("Ship it.", "Shipped.", rule)
    settle()
    shown = Repeat.objects.exclude(id=repeat.id).get(item=item)
    owner.post(f"repeats/{shown.id}/nomination")
    reviewer, merged = people["reviewer"], owner.write("Run every check.")
    promotion = reviewer.get(f"promotions/{owner.nominate(merged)}")
    into = f"{item}:{reviewer.get(f'items/{item}')['claim']['claim_id']}"
    reviewer.page(f"review/{promotion['id']}/pair", {"claim_id": promotion["claim_id"], "into": into})
    return {
        "repeated": item,
        "repeated_version": owner.get(f"items/{item}")["version"],
        "repeat": repeat.id,
        "shown_repeat": shown.id,
        "private_quote": repeat.evidence_id,
        "private_version": reviewer.get(f"items/{item}/private-quotes")["version"],
        "shown_quote": shown.evidence_id,
        "merged": merged,
        "merged_version": owner.get(f"items/{merged}")["version"],
    }


def _undoable(owner, reviewer):
    item = owner.write("Squash before merging.")
    reviewer.decide(owner.nominate(item))
    return item


def _records(people, names):
    owner = people["owner"]

    def first(path, **body):
        return owner.post(path, body)["results"][0]["id"]

    run = {"command": f"pnpm test {PRIVATE}", "outcome": "success", "output": PRIVATE}
    seen = {"uri": f"docs:{UNNOMINATED}", "snapshot": f"pnpm {UNNOMINATED}", "description": UNNOMINATED}
    note = {"content": f"Tried pnpm on {UNNOMINATED} today.", "type": "episodic", "refs": [seen["uri"]]}
    skill = first("proposals", items=[{"content": f"Release {APPROVED} by its tag.", "type": "skill"}])
    people["reviewer"].decide(owner.nominate(skill))
    resource = first("resources", resources=[seen])
    return {
        "command": first("commands", commands=[run]),
        "resource": resource,
        "resource_version": owner.get(f"resources/{resource}")["version"],
        "tag_version": get_tag(owner.actor, "unused").version,
        "uri": seen["uri"],
        "note": first("proposals", items=[note]),
        "skill": skill,
    }


def _gaps(people, names):
    erasure = people["admin"].post("erasures", {"text": f"{PRIVATE} account"})["id"]
    return {"gap": note_gap(people["owner"].actor, f"holidays in {PRIVATE}").key, "erasure": erasure}


def _packs(people, names):
    owner = people["owner"]
    fields = {"name": "locks", "description": f"For {APPROVED}."}
    earlier = owner.post("packs", {**fields, "item_ids": [names["other"]]})["id"]
    pack = owner.post("packs", {**fields, "item_ids": [names["item"]], "supersedes": earlier})["id"]
    owner.post(f"packs/{pack}/renderings")
    dataset = people["reviewer"].post("datasets", {"test_percent": 0})["id"]
    people["reviewer"].post(f"datasets/{dataset}/cancel")
    Example.objects.filter(dataset=dataset).update(questions=["How is it done?"])
    previews = {
        f"{name}_preview": owner.post("packs/preview", {"item_ids": [names[name]]})["version"]
        for name in ("item", "other")
    }
    versions = {
        "pack_version": owner.get(f"packs/{pack}")["version"],
        "brief_version": owner.get(f"briefs/{names['brief']}")["version"],
    }
    return {"pack": pack, "dataset": dataset, **previews, **versions}


def _settings(people, names):
    owner, admin, administrator = people["owner"], people["admin"], people["administrator"].actor
    members = administrator.project.members
    save_endpoint(administrator.user, name="spare", base_url=names["model_url"], model="m", api_key=SEALED)
    people["administrator"].open("settings/digest").press("Save", url=f"{names['model_url']}/{SEALED}")
    former = remove_member(administrator, Person("acme", "former", "contributor").actor.token.member_id)
    return {
        "spare_version": version_of(Endpoint.objects.get(name="spare").state),
        "goal_version": admin.get(f"goals/{names['goal']}")["state_version"],
        "estimate_version": admin.post(f"goals/{names['goal']}/estimates")["version"],
        "token": owner.actor.token.id,
        "member": members.get(user__username="reader").id,
        "member_version": version_of(members.get(user__username="reader").state),
        "settings_version": admin.get("settings")["version"],
        "policy_version": admin.get("policies/commons")["version"],
        "retention_version": admin.get("retention")["version"],
        "digest_version": version_of(digest_for(administrator).state),
        "former": former.id,
        "key": owner.post("keys", {"address": Signer(bytes(32)).address})["id"],
        "address": Signer(bytes(range(32))).address,
        "project_key": next(key["id"] for key in owner.list("keys") if key["kind"] == "project"),
        "webhook": admin.post("webhooks", {"name": "relay", "secret": secret_of(WEBHOOK_KEY)})["id"],
        "subscription": admin.post("subscriptions")["id"],
        "link": _last_part(create_sign_in_link(owner.actor.user)),
        "invitation": _last_part(add_member(administrator, "invited", "reader", "http://localhost").link),
        "join": _last_part(add_member(administrator, "outsider", "reader", "http://localhost").link),
    }


def _trials(people, names):
    """A finished trial of a brief drafted from the owner's conversation, and one in which they hold a task."""
    owner = people["owner"]
    owner.say(f"Ship the {PRIVATE} build.", "Shipped.", "Always tag a release first.")
    settle()
    item = next(one["id"] for one in owner.list("items") if "tag a release" in one["content"])
    people["reviewer"].decide(owner.nominate(item))
    pack = owner.post("packs", {"name": "releases", "item_ids": [item]})["id"]
    owner.post("drafts", {"item_ids": [item]})
    jobs.work()
    brief = owner.list("drafts")[0]["brief_id"]
    trial = owner.post("trials", {"pack_id": pack})["id"]
    jobs.work()
    outside = owner.post("trials", {"pack_id": pack, "brief_ids": [brief], "outside": True})["id"]
    task = owner.post(f"trials/{outside}/claims")
    named = {"task_id": task["id"], "input_cid": task["input_cid"], "output_cid": output_cid("Tag.")}
    signed = Signer(bytes(32)).sign("trial_output", **named, model="m", tokens=None, issued_at=timestamp())
    held = {"task": task["id"], "lease": task["lease"], "signed_output": json.dumps(signed)}
    return {"tried": pack, "brief": brief, "trial": trial, "outside": outside, **held}


def _last_part(url):
    return urlsplit(url).path.rpartition("/")[2]
