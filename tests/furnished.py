"""A project with something on every page, and a walk over the pages that it links to."""

from urllib.parse import parse_qsl, urlsplit

from django.urls import resolve

from core.actions.inviting import add_member
from core.actions.projects import create_project
from core.models import User
from knowledge.models import Evidence, Publication
from recurrence.actions.reading import schedule_reading
from review.actions.publishing import set_public
from tests.people import settle
from tests.recurrence.sittings import Sitting

# Parameters that make another page of the same address.
LAYOUTS = {"panel", "tier", "show"}


def furnish(admin, teammate, odd=""):
    """`odd` goes into every text that a person can write. Gives the pages that no link leads to."""
    User.objects.filter(id=admin.actor.user.id).update(is_superuser=True)
    goal = admin.start_extracting(name=f"Team rules {odd}")
    admin.patch(f"goals/{goal}", {"instruction": f"Keep the team's lasting rules. {odd}"})
    teammate.page("settings/auto-nominate", {"on": "yes"})
    teammate.say(
        f"Add a date picker. {odd}", "I ran npm install.", f"No, always use pnpm here. {odd}", "Redone."
    )
    admin.say(f"Never log card numbers. {odd}", f"Understood. {odd}", name=f"payments {odd}")
    settle()
    # The scripted model would end its quote before any markup.
    for evidence in Evidence.objects.all():
        Evidence.objects.filter(id=evidence.id).update(quote=evidence.message.text[evidence.start :])

    def propose(title, content, approved=True):
        item = teammate.write(f"{content} {odd}", f"{title} {odd}", tags=["tooling", odd.strip() or "ci"])
        promotion = teammate.nominate(item)
        if approved:
            admin.decide(promotion, basis=odd)
        return item, promotion

    old, _ = propose("Deploy on weekdays", "Deploy from Monday to Thursday, never on a Friday.")
    revised, _ = propose("Test before pushing", "Run the unit tests before every push.")
    shared, _ = propose("Use pnpm", "Always use pnpm, as the lock file is its own.")
    rival, _ = propose("Deploy any day", "Deploy on any day that the checks pass.")
    repeated = teammate.write("Never merge on red.", f"Green only {odd}")
    admin.decide(teammate.nominate(repeated))
    new, conflict = propose("Deploy on Fridays", "Deploy on Fridays, when traffic is low.", approved=False)
    for item in (new, rival):
        teammate.post(f"items/{item}/relations", {"kind": "contradicts", "item_id": old})
    teammate.post(
        f"items/{shared}/endorsements", {"verdict": "contradict", "basis": f"We moved to bun. {odd}"}
    )
    teammate.patch(
        f"items/{revised}", {"content": f"Run the unit tests and the linter before every merge. {odd}"}
    )
    admin.decide(
        admin.nominate(rival, "commons"),
        edit={"title": f"Deploy often {odd}", "content": "Deploy often.", "tags": []},
    )
    teammate.nominate(shared, "commons")
    pack = admin.post(
        "packs", {"name": "house-rules", "description": f"Rules {odd}", "item_ids": [old, shared]}
    )
    scored = {"checks": [{"contains": f"pnpm {odd}"}], "rubric": [f"It names the lock file. {odd}"]}
    admin.post("briefs", {"prompt": f"Add a date picker. {odd}", **scored})
    admin.post("trials", {"pack_id": pack["id"]})
    admin.post(f"goals/{goal}/backfills")
    tried = {"instruction": f"Keep rules. {odd}", "conversation": admin.say(odd or "Hello.")}
    admin.open(f"goals/{goal}/try").press("Start", **tried)
    settle()
    admin.list("search", q="pnpm")
    admin.page("maintenance/gaps", {"q": f"holiday rota {odd}"})
    # Said again, once to an agent that had been given it and once to one that had not.
    for sitting in (Sitting(admin).asks().calls("search_knowledge", ids=[repeated]), Sitting(admin)):
        sitting.corrects(f"Never merge on red. {odd}").send()
    schedule_reading()
    settle()
    queue = [one for one in admin.queue() if one["tier"] == "team"]
    plain = next(one["id"] for one in queue if one["title"].startswith("Always"))
    create_project(admin.actor.user, "empty")
    set_public(admin.actor, True)
    inside = [
        *(f"review/{one['id']}" for one in queue),
        *(f"review/{plain}?panel={panel}" for panel in ("edit", "reject", "merge")),
        f"review/chosen?pick={plain}&pick={conflict}",
        f"goals/dry-runs/{admin.actor.project.goals.get().dry_runs.get().id}",
        f"knowledge/{shared}",
        f"provenance/{pack['id']}",
        f"provenance/{Evidence.objects.earliest('id').item_id}",
        f"knowledge/{repeated}",
    ]
    outside = [
        *(f"/p/empty/{name}" for name in ("overview", "review", "goals")),
        *("/commons", f"/commons/{Publication.objects.get().id}", "/sign-in"),
        urlsplit(add_member(admin.actor, "newcomer", "reader", "http://localhost").link).path,
    ]
    return [*(f"/p/acme/{path}" for path in inside), *outside]


def walk(page, unlinked):
    """Opens one address of each kind that links lead to from the page, then the `unlinked`. Yields each one's path."""
    site, seen, due = page.url.partition("/p/")[0], set(), [page.url]

    def open_page(url):
        assert page.goto(url).status == 200, url
        return url.removeprefix(site)

    while due:
        parts = urlsplit(url := due.pop(0))
        match = resolve(parts.path)
        kind = match.route, *(pair for pair in parse_qsl(parts.query) if pair[0] in LAYOUTS)
        if kind not in seen and page.request.get(url).headers["content-type"].startswith("text/html"):
            seen.add(kind)
            yield open_page(url)
            links = page.eval_on_selector_all("a[href]", "links => links.map((link) => link.href)")
            due += [link.partition("#")[0] for link in links if link.startswith(site) and "/api/" not in link]
    yield from (open_page(site + path) for path in unlinked)
