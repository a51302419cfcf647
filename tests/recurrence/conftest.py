import pytest

from tests.recurrence.sittings import RULE, Sitting, catch_up


@pytest.fixture
def goal(admin, model):
    admin.page("settings/auto-nominate", {"on": "yes"})
    return admin.add_goal()


@pytest.fixture
def item(admin, goal):
    """Said ten days ago, and approved just now."""
    Sitting(admin, days_ago=10).corrects(RULE).send()
    catch_up(admin)
    [promotion] = admin.queue()
    admin.decide(promotion["id"])
    return promotion["item_id"]
