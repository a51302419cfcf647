import pytest
from django.db import connection

from gleanwell.planner import ROWS, describe_tables
from knowledge.models import Endorsement, Item
from knowledge.queries import served_items

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL keeps its own statistics")


def test_sqlite_does_not_walk_a_project_to_find_a_few_rows(admin):
    project, item = admin.actor.project, admin.publish("Use pnpm.")
    assert "(pushed_as=?)" in Item.objects.filter(project=project, pushed_as=item).explain()
    assert "(item_id=?" in Endorsement.objects.filter(item=item, publication=None).explain()
    assert "TEMP B-TREE" not in served_items(project).order_by("-rank", "created_at", "id")[:20].explain()


def test_the_tables_described_exist_and_a_restart_writes_nothing(db):
    assert set(" ".join(ROWS.values()).split()) <= set(connection.introspection.table_names())
    before = connection.connection.total_changes
    describe_tables()
    assert connection.connection.total_changes == before
