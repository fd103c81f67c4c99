"""The search box."""

from selenium.webdriver import Keys

from tests.page.browser import eventually


def test_enter_takes_the_first_result_and_a_miss_says_so(page, server):
    page.open(server)
    for text, picks in (("ac/dc", 1), ("bjork", 2), ("trentemoller", 3)):
        page.press("/" if picks == 1 else "", text, Keys.ENTER)
        eventually(lambda: len(page.texts("#picks li")), picks)
    assert page.address == "picks=a1&picks=a2&picks=a3"

    page.search("qqq")
    page.says("#found", "Nothing has “qqq” in its name.")
    page.press(Keys.ENTER)
    assert "user" not in page.address
    page.press(Keys.ARROW_DOWN, Keys.ENTER)
    assert page.address == "user=qqq"


def test_more_results_are_counted_and_can_be_had(page, server):
    total = server.get("search", q="the")["matches"]["items"]
    page.open(server)
    page.search("the")
    page.says("#found", f"More items…5 of {total}")
    page.find("[aria-label=Items] .further").click()
    eventually(lambda: len(page.texts("[role=option].item")), min(total, 25))
