"""The page, in headless Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import skip_unless

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("FOLKWALK_CHROMIUM") or shutil.which("chromium")
    skip_unless(path, "put chromium on PATH, or set FOLKWALK_CHROMIUM")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as found:
        yield found


@contextmanager
def opened(browser, server, place="", width=1200):
    """Fails on any error in a script, breach of the page's policy, or call to another host."""
    faults = []
    with browser.new_context(viewport={"width": width, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", lambda fault: faults.append(fault))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        page.goto(f"{server.url}/#{place}")
        yield page
    assert faults == []


def shows(page, items):
    rows = page.locator("#list > li")
    expect(rows).to_have_count(len(items))
    for place, item in enumerate(items):
        expect(rows.nth(place)).to_have_attribute("data-item", item)


def press(page, name):
    page.get_by_role("button", name=name).first.press("Enter")


def test_finding_a_user_and_seeing_why_by_keyboard(browser, read_only, model):
    with opened(browser, read_only) as page:
        expect(page.locator("h1")).to_have_text("Popular now")
        expect(page.locator("#notice")).to_contain_text("read-only")
        page.keyboard.type("/ada\n")
        expect(page.locator("h1")).to_have_text("Recommended for ada")
        best = model.recommend("ada", why=True)
        shows(page, best["item_id"])
        expect(page.locator(".why").first).to_have_text(best["why"][0])

        press(page, "Why")
        expect(page.locator(".node.target")).to_have_text(best["title"][0])
        expect(page.locator(".graph path").first).to_be_attached()
        expect(page.get_by_role("button", name="Why").first).to_be_focused()

        press(page, "Similar")
        shows(page, model.similar_items(best["item_id"][0])["item_id"])
        page.go_back()
        shows(page, best["item_id"])


def test_a_visitor_picks_and_steers_on_a_phone(browser, read_only, model):
    with opened(browser, read_only, width=320) as page:
        page.get_by_role("combobox").fill("alien (1979")
        page.get_by_role("option").first.click()
        shows(page, model.recommend_for(items=["alien"])["item_id"])
        page.get_by_role("combobox").fill("romance")
        page.get_by_role("option", name="Steer").first.click()
        page.get_by_label("only these").check()
        expected = model.recommend_for(items=["alien"], tags=["romance"], tagged="romance")
        shows(page, expected["item_id"])
        press(page, "Why")
        expect(page.locator(".graph")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        press(page, "Dismiss")
        expect(page.locator("#list > li").first).to_have_attribute(
            "data-item", expected["item_id"][1]
        )


def test_saving_tagging_and_dismissing_change_the_list(browser, unhurried):
    def act(*steps):
        first = page.locator("#list > li").first.get_attribute("data-item")
        for step in steps:
            step()
        expect(page.locator(f'#list > li[data-item="{first}"]')).to_have_count(0)
        shows(page, unhurried.listed("paige"))
        return first

    with opened(browser, unhurried, "user=paige") as page:
        saved = act(lambda: press(page, "Save"))
        expect(page.get_by_role("button", name="Save:").first).to_be_focused()
        new_tag = page.get_by_placeholder("Your own tag")
        tagged = act(lambda: press(page, "Tag:"), lambda: new_tag.press_sequentially("cosy\n"))
        dismissed = act(lambda: press(page, "Dismiss"))
        assert set(unhurried.held("paige")) == {saved, tagged}
        assert unhurried.get("search", q="cosy")["tags"] == [{"tag": "cosy"}]
        press(page, "Undo")
        expect(page.locator("#list > li").first).to_have_attribute("data-item", dismissed)


def test_the_page_asks_for_the_key_and_shows_users_text_as_text(browser, eager):
    markup = '<img src="static/icon.svg"><b>'
    rows = [{"user_id": user, "item_id": "markup", "tag": markup} for user in (markup, "other")]
    item = {"item_id": "markup", "title": markup, "url": "javascript:void(0)"}
    eager.post("events", add={"tags": rows, "items": [item]})
    eager.rebuilt()
    with opened(browser, eager) as page:
        page.get_by_label("API key", exact=True).press_sequentially("wrong\n")
        expect(page.locator("#lock-hint")).to_contain_text("not this server's key")
        page.get_by_label("API key", exact=True).press_sequentially("open-sesame\n")
        expect(page.locator("h1")).to_have_text("Popular now")
        page.get_by_role("combobox").fill("<img")
        page.get_by_role("option", name="Steer").click()
        expect(page.locator('#list > li[data-item="markup"] h3')).to_have_text(markup)
        press(page, f"Why: {markup}")
        expect(page.locator(".node.target")).to_have_text(markup)
        expect(page.locator("main img, main b, main a, #found img")).to_have_count(0)
