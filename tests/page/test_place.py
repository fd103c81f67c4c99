"""The page keeps the reader's place: in the address, on the screen and at the keyboard."""

from selenium.webdriver import Keys

from tests.page.conftest import at_both_widths


@at_both_widths
def test_back_reload_and_a_link_bring_the_same_rows(page, server):
    best = server.listed("ada", k=30)
    page.open(server, "user=ada")
    for first_new in (10, 20):
        page.click("Show more")
        assert page.focus == f"row {best[first_new]}"
    row = f'[data-item="{best[24]}"]'
    page.click("Why", row)
    for come_back in (page.back, lambda: page.click("← Back")):
        page.click("Similar", row)
        assert page.text("h1").startswith("More like") and page.focus == "heading"
        come_back()
        assert page.items == best and page.focus == f"Similar {best[24]}"
    page.reload()
    assert page.items == best and page.focus == f"Similar {best[24]}"
    page.open(server, page.address)
    assert page.items == best and page.focus == f"row {best[24]}"
    assert page.texts(f"{row} figure")


def test_only_these_ends_with_the_last_tag(page, server):
    page.open(server, "user=ada&tags=horror")
    page.find("[data-name=only]").click()
    page.settle()
    expected = server.post("recommend", user="ada", tags=["horror"], tagged=["horror"])["items"]
    assert page.items == [row["item_id"] for row in expected]
    page.click("horror")
    page.click("dystopia")
    assert len(page.items) == 10 and page.address == "user=ada&tags=dystopia"


@at_both_widths
def test_the_list_and_undo_are_near_the_search_box(page, server, user):
    page.open(server)
    page.press("/", user, Keys.ENTER)
    page.says("h1", f"Recommended for {user}")
    first = page.items[0]
    page.press("/", Keys.TAB, Keys.ENTER)
    assert page.focus == f"row {first}"
    page.press(Keys.TAB * 5, Keys.ENTER)
    assert first in server.held(user) and page.focus == f"Save {page.items[0]}"
    page.press("/", Keys.TAB * 2)
    assert page.focus == "undo"
    page.press(Keys.ENTER)
    assert server.held(user) == ["alien"] and page.items[0] == first
