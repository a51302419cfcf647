import pytest
from axe_playwright_python.base import AXE_SCRIPT

from tests.furnished import furnish, walk

MARKUP = '<u>"><img src=x id=injected>'
FAULTS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  return violations.filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)}`);
}"""


@pytest.mark.slow
def test_every_page_is_accessible_fits_a_phone_and_shows_markup_as_text(browse, admin, teammate):
    """Pages take turns at the two colour schemes, which they share. The fixture fails on a console error."""
    unlinked = furnish(admin, teammate, MARKUP)
    page, faults, showing = browse(admin, "overview"), {}, []
    for number, path in enumerate(walk(page, unlinked)):
        page.emulate_media(color_scheme=("light", "dark")[number % 2])
        page.evaluate(AXE_SCRIPT)
        faults[path] = page.evaluate(FAULTS)
        if page.locator("#injected, u").count():
            faults[path].append("markup was obeyed")
        showing.append(MARKUP in page.inner_text("body"))
        page.set_viewport_size({"width": 375, "height": 700})
        if page.evaluate("document.documentElement.scrollWidth") > 375:
            faults[path].append("wider than a phone")
        page.set_viewport_size({"width": 1280, "height": 720})
    assert {path: found for path, found in faults.items() if found} == {}
    assert len(faults) > 45 and sum(showing) > 25
