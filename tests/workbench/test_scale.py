from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.crowd import Crowd, pages_of
from workbench.figures import count_large_projects


def test_no_page_takes_more_queries_as_the_project_grows(admin, model, monkeypatch):
    # Otherwise a search asks for the choice of model only when a second has passed.
    monkeypatch.setattr("knowledge.indexing.CHOICE_SECONDS", 0)
    crowd = Crowd(admin.actor)

    def queries(items, messages, disputes):
        crowd.add_items(items)
        crowd.add_conversation(messages)
        crowd.add_disputes(disputes)
        count_large_projects()
        counts = {}
        for name, path in pages_of(admin.actor).items():
            admin.page(path)
            with CaptureQueriesContext(connection) as captured:
                admin.page(path)
            counts[name] = len(captured)
        return counts

    small, large = queries(500, 100, 1), queries(1000, 1000, 6)
    assert {name: (small[name], count) for name, count in large.items() if count > small[name]} == {}
    assert max(small.values()) <= 30, small
