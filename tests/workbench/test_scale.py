import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core import jobs
from knowledge.models import Item
from tests.crowd import Crowd, pages_of
from workbench.figures import count_large_projects
from workbench.measures.taking import schedule_measuring


def test_long_lists_are_paged_without_gaps(admin, model):
    Crowd(admin.actor).add_items(1000)
    tagged = {str(one.id) for one in Item.objects.filter(tier="team") if one.claim.tags == ["area3"]}
    pages = [admin.page(f"knowledge?tag=area3&page={number}") for number in (1, 2)]
    listed = re.findall(r"knowledge/([0-9a-f-]{36})", "".join(pages))
    assert len(tagged) > 50 and sorted(listed) == sorted(tagged)

    queued, seen, path = [one["id"] for one in admin.queue()], [], "review"
    while path:
        page = admin.page(path)
        seen += re.findall(r'name="pick" value="([^"]+)"', page)
        path = next(iter(re.findall(r'href="/p/acme/([^"]+)">↓', page)), None)
    assert seen == queued


@pytest.mark.slow
def test_no_page_takes_more_queries_as_the_project_grows(admin, model, monkeypatch):
    # Otherwise a search asks for the choice of model only when a second has passed.
    monkeypatch.setattr("knowledge.indexing.CHOICE_SECONDS", 0)
    crowd = Crowd(admin.actor)

    def queries(items, messages, disputes):
        crowd.add_items(items)
        crowd.add_conversation(messages)
        crowd.add_disputes(disputes)
        crowd.add_repeats(items // 10)
        count_large_projects()
        schedule_measuring()
        jobs.work()
        counts = {}
        for name, path in pages_of(admin.actor).items():
            admin.page(path)
            with CaptureQueriesContext(connection) as captured:
                admin.page(path)
            counts[name] = len(captured)
        return counts

    small, large = queries(500, 100, 1), queries(1000, 1000, 6)
    assert {name: (small[name], count) for name, count in large.items() if count > small[name]} == {}
    assert max(small.values()) <= 55, small
