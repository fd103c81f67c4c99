"""Every screen can be used by everyone, and fits its window."""

from pathlib import Path

import pytest
from selenium.webdriver import Keys

from tests.conftest import skip_unless
from tests.page.conftest import at_both_widths

_AXE = Path(__file__).parents[2] / ".tools/node_modules/axe-core/axe.min.js"
_FINDINGS = """const done = arguments[0];
    axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) => done(violations
        .filter((each) => ["serious", "critical"].includes(each.impact))
        .map((each) => [each.id, each.nodes.map((node) => node.html)])), done)"""


@pytest.fixture(scope="module")
def axe():
    skip_unless(_AXE.is_file(), "run: npm install --prefix .tools axe-core")
    return _AXE.read_text()


@at_both_widths
def test_no_screen_has_a_serious_finding_or_scrolls_sideways(page, server, user, axe):
    def check():
        assert page.driver.execute_async_script(_FINDINGS) == []
        assert page.run("return document.documentElement.scrollWidth") <= page.width

    page.open(server, f"user={user}&tags=space&only=true")
    page.run(axe)
    page.click("Dismiss")
    page.click("Why")
    check()
    page.search("a")
    check()
    page.press(Keys.ESCAPE)
    page.follow(f"user={user}&similar=alien")
    page.click("Tag")
    check()
    page.follow('picks=alien&hidden=heat&rules={"where":{"year":{"min":2014}}}')
    check()
    page.click("+ Add a filter")
    page.says("#filter", "decade")
    check()
    page.click("Cancel")
    for place in (f"user={user}&view=history", "view=status", "similar=nope"):
        page.follow(place)
        check()
