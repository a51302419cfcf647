"""Reading past the first page of a search, and filters that either apply or are refused."""

import pytest

from tests.knowledge import endorse, published
from tests.tabs import Tab


def pages_of(person, path, **query):
    pages = [person.get(path, **query)]
    while link := pages[-1]["next"]:
        pages.append(person.api.get(link).json())
    return [[row["id"] for row in page["results"]] for page in pages]


def test_the_api_gives_each_result_once_however_trust_reorders_them(admin):
    items = [admin.publish(f"Deploy service {number} by hand.") for number in range(14)]
    admin.publish("Water the plants.")
    by_words = pages_of(admin, "search", q="deploy", limit=20)[0]
    endorse(admin, by_words[0], "contradict"), endorse(admin, by_words[6])
    pages = pages_of(admin, "search", q="deploy", limit=4)
    assert list(map(len, pages)) == [4, 4, 4, 2] and pages[0][0] == by_words[6]
    assert sorted(item for page in pages for item in page) == sorted(items)
    assert admin.get("search", q="deploy", page=9)["results"] == admin.list("maintenance/lists/gaps") == []


@pytest.mark.parametrize("show", ["approved", "unreviewed"])
def test_the_page_leads_on_and_says_where_a_search_ends(admin, monkeypatch, show):
    monkeypatch.setattr("workbench.views.items.ROWS_A_PAGE", 2)
    monkeypatch.setattr("workbench.views.items.MOST_RANKED", 4)
    monkeypatch.setattr("knowledge.search.MOST_RANKED", 4)
    for number in range(5):
        admin.publish(f"Deploy service {number}.", "approved")
        admin.write(f"Deploy service {number} by hand.", "unreviewed")
    first = admin.open(f"knowledge?q=deploy&show={show}")
    link = first.html.find("a", string="Next")["href"]
    second = Tab(admin.browser, first.address.partition("?")[0] + link)
    listed = {link["href"]: link.text for tab in (first, second) for link in tab.html.select(".title-link")}
    assert list(listed.values()) == [show] * 4
    assert "A search ends here" in second.text and "A search ends here" not in first.text


def test_a_search_of_the_commons_pages_too(teammate, reviewer):
    entries = [published(teammate, reviewer, f"Pin {tool}.")[1]["id"] for tool in ("pnpm", "node", "uv")]
    pages = pages_of(teammate, "commons/entries", q="pin", limit=2)
    assert len(pages) == 2 and sorted(pages[0] + pages[1]) == sorted(entries)


def test_the_list_of_items_honours_each_filter(admin, teammate):
    admin.publish("Mock the clock.", "unit", tags=["Testing:unit", "über"])
    teammate.write("Test in a browser.", "browser", tags=["testing"])
    admin.write("Water the plants.", "plants", tags=["testing-ground"])

    def titles(**query):
        return [item["title"] for item in admin.list("items", **query)]

    assert titles(tag="testing") == ["unit", "browser"]
    assert titles(tag=["testing", "Über"]) == titles(tag="testing", tier="team") == ["unit"]
    assert titles(owner="teammate") == ["browser"] and titles(type="episodic") == titles(tag="test") == []


@pytest.mark.parametrize(
    ("address", "named"),
    [
        ("items?tags=testing", "tags"),
        ("items?tier=gold", "tier"),
        ("items?tier=team&tier=local", "tier"),
        ("items?limit=many", "limit"),
        ("search?q=pnpm&status=archived", "status"),
        ("promotions?item=1", "item"),
        ("commons/entries?tag=testing", "tag"),
    ],
)
def test_a_filter_that_cannot_apply_is_refused_by_name(admin, address, named):
    reply = admin.api.get(f"/api/v1/{address}")
    assert reply.status_code == 400 and reply.json()["detail"].startswith(named)
