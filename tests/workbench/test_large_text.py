"""Pages stay small and quick however much text lies behind them, and the rest is a link away."""

import html
import re
import time

from tests.crawling import crawl
from tests.knowledge import approved
from tests.memory.agents import proposed, tool
from tests.people import settle
from traces.models import Message

RULE = "Always drain the queue first."


def test_a_revision_that_changes_every_comma_of_a_long_table_opens_at_once(teammate, reviewer):
    table = "\n".join(",".join(str(row * column % 7) for column in range(10)) for row in range(750))
    item = approved(teammate, reviewer, table)
    teammate.patch(f"items/{item}", {"content": table.replace(",", ";")})
    started = time.process_time()
    page = reviewer.page("review")
    assert time.process_time() - started < 5
    assert page.count("<del>,</del><ins>;</ins>") == table.count(",")


def test_long_messages_make_no_large_page_and_each_can_be_read_whole(admin, model):
    admin.start_extracting()
    conversation = admin.say(RULE, *[f"Part {number}." for number in range(39)])
    settle()
    first = Message.objects.get(text=RULE)
    Message.objects.update(text=f"{RULE} {'word ' * 40_000}The end.")
    first.conversation.runs.update(log={"read": [[first.id, 0, 200_000]] * 80})
    sizes = crawl(admin, each=1)
    assert max(sizes.values()) < 500_000 and any("/runs/" in address for address in sizes)
    page = admin.page(f"conversations/{conversation}")
    links = re.findall(r'href="(\?whole=\d+)', page)
    assert len(links) == 40 and "The end." not in page and f"<mark>{RULE}</mark>" in page
    for link in (links[-1], f"?message={first.id}"):
        assert admin.page(f"conversations/{conversation}{link}").count("The end.") == 1


def test_an_items_snapshots_are_shown_a_few_at_a_time(admin):
    uris = [f"https://example.com/{number}" for number in range(5)]
    tool(admin, "resources", save=[{"uri": uri, "snapshot": "word " * 19_000} for uri in uris])
    path = f"knowledge/{proposed(admin, 'Read these first.', refs=uris)}"
    page = admin.page(path)
    [more] = re.findall(r'(\?attachments=\d+)">2 more', html.unescape(page))
    assert (page.count("Snapshot from"), admin.page(path + more).count("Snapshot from")) == (3, 2)
