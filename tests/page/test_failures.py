"""Whatever fails, the page says nothing that is not so. A real proxy does the failing."""

from selenium.webdriver import Keys

from tests.page.browser import eventually
from tests.page.conftest import KEY, MARKUP
from tests.page.test_changes import past

# Retries come ten times as soon, and the test can say when a time limit is up.
HASTEN = """const [limit, later] = [AbortSignal.timeout.bind(AbortSignal), setTimeout];
    window.clock = new AbortController();
    AbortSignal.timeout = (ms) => AbortSignal.any([limit(ms), window.clock.signal]);
    window.setTimeout = (work, ms) => later(work, ms / 10);"""
TIME_IS_UP = "window.clock.abort(); window.clock = new AbortController()"


def test_a_change_whose_reply_is_lost_is_stored_once(page, server, proxy, user):
    page.open(proxy, f"user={user}")
    page.run(HASTEN)
    stored = ["alien"]
    for fault, cause in (("drop", "cannot be reached"), ("hang", "taking too long")):
        stored.insert(0, page.items[0])
        proxy.keys.clear()
        proxy.fail(fault, on="POST /api/history")
        for _ in range(3):
            page.click("Save", wait=False)
        eventually(lambda: past(server, user), stored)
        if fault == "hang":
            assert page.text("#said") == "Storing…"
            page.run(TIME_IS_UP)
        page.says("#said", f"{cause}. Not confirmed yet.")
        proxy.mend()
        page.settle()
        assert page.text("#said").startswith("Saved") and past(server, user) == stored
        assert len(proxy.keys) > 1 and len(set(proxy.keys)) == 1 and proxy.keys[0]


def test_an_outage_is_named_and_the_page_comes_back_by_itself(page, server, proxy, user):
    page.open(proxy, f"user={user}")
    page.run(HASTEN)
    before = page.items
    proxy.fail("down")
    page.click("Dismiss")
    assert page.text("#said") == "The server cannot be reached. Nothing was changed."
    assert page.items == before and past(server, user) == ["alien"]

    proxy.fail("502")
    page.follow("user=dara&rows=20", wait=False)
    page.says("h1", "The server cannot be reached.")
    assert page.items == [] and user not in page.text("main")
    proxy.mend()
    eventually(lambda: page.items, server.listed("dara", k=20))

    page.follow("")
    proxy.fail("502")
    page.click("Dismiss", wait=False)
    page.says("h1", "The server cannot be reached.")
    assert "Dismissed" not in page.text("body")
    proxy.mend()
    page.says("#hidden", "×")


def test_bad_links_are_explained_in_the_pages_words(page, server):
    page.open(server, "user=+&rows=many&view=odd")
    assert page.text("h1") == "Popular now" and len(page.items) == 10
    causes = {
        "similar=nope": "no such item",
        "tags=nope": "no such item or tag",
        "user=" + "x" * 9000: "too long",
        "rules={": "filters are damaged",
        "user=ada&similar=nope": "no such item",
    }
    for place, cause in causes.items():
        page.follow(place)
        assert page.text("h1") == "This link leads nowhere" and cause in page.text("main")
    page.click("Go to the list")
    assert page.items == server.listed("ada")
    page.follow("user=nobody&tags=nope&picks=gone")
    for words in ("Nobody has this name yet", "Nothing is tagged nope.", "not found"):
        assert words in page.text("main")


def test_the_key_may_be_pasted_or_come_in_the_address(page, read_only):
    page.open(read_only, wait=False)
    page.says("#lock", "needs its API key")
    page.press("wröng", Keys.ENTER, wait=False)
    page.says("#lock", "not this server's key")
    page.press(f" {KEY} ", Keys.ENTER)
    assert page.text("h1") == "Popular now"

    page.open(read_only, f"key={KEY}&user=ada&similar=alien")
    assert page.address == "user=ada&similar=alien" and "read-only" in page.text("#notice")
    page.click("Pick")
    assert page.text("#said").startswith("Picked")
    assert page.texts("#list > li:first-child .badge") == ["picked"]


def test_users_text_stays_text(page, server):
    page.open(server)
    page.search("<img src")
    assert page.texts("[role=option] bdi")[:3] == [MARKUP] * 3
    page.find("[role=option].tag").click()
    page.settle()
    page.click(f"Why: {MARKUP}")
    assert page.texts(".node.target") == [MARKUP]
    assert not page.texts("main img, main b, main a, #found img")
    page.follow(f"user={MARKUP}&view=history")
    assert MARKUP in page.texts("#list .chip") and not page.texts("main img, main b, main a")
