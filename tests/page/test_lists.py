"""Sessions, filters, the picture of an item's paths, and the operator's screen."""

import json
import re
from urllib.parse import parse_qs

import polars as pl
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from tests.page.browser import eventually
from tests.page.conftest import KEY, at_both_widths

#: The labels of the picture's boxes that no line ends at, and that no line starts from.
LOOSE_ENDS = """const lines = [...document.querySelectorAll(".graph path")];
    const origin = document.querySelector(".graph svg").getBoundingClientRect();
    const touches = (node, side) => lines.some((line) => {
        const point = line.getPointAtLength(side === "left" ? line.getTotalLength() : 0);
        const box = node.getBoundingClientRect();
        return Math.hypot(origin.left + point.x - box[side],
                          origin.top + point.y - box.top - box.height / 2) < 2;
    });
    const loose = (selector, side) => [...document.querySelectorAll(selector)]
        .filter((node) => !touches(node, side)).map((node) => node.textContent);
    return [loose(".graph > div ~ div .node", "left"), loose(".node:not(.target)", "right")]"""


def test_a_visitors_picks_are_a_session_in_order(page, server):
    page.open(server, "picks=heat")
    page.run(
        """const call = fetch;
        window.fetch = (url, options) => {
            if (url === "api/recommend") window.asked = options.body;
            return call(url, options);
        }"""
    )
    second, title = page.items[1], page.texts("#list h2")[1]
    page.click("Pick", f'[data-item="{second}"]')
    assert page.texts("#picks .link") == ["Heat (1995)", title]
    asked = json.loads(page.run("return window.asked"))
    earlier, later = asked["recent"]
    assert (earlier["item_id"], later["item_id"]) == ("heat", second)
    assert earlier["timestamp"] < later["timestamp"]
    assert page.items == [row["item_id"] for row in server.post("recommend", **asked)["items"]][:10]
    assert "you picked" in page.text(".why") and "saved" not in page.text("main")
    page.click("Undo")
    assert page.address == "picks=heat"


def test_rules_are_filters(page, server, catalogue):
    def add(rule, attribute, **fields):
        page.click("+ Add a filter")
        page.says("[name=attribute]", attribute)
        for name, value in (("rule", rule), ("attribute", attribute)):
            Select(page.find(f"[name={name}]")).select_by_value(value)
        for name, value in fields.items():
            page.find(f"[name={name}]").send_keys(value)
        page.click("Add", "#filter")
        eventually(lambda: bool(page.text("#filter-hint")) or not page.texts("#filter"))
        page.settle()

    def listed(column):
        return catalogue.filter(pl.col("item_id").is_in(page.items))[column].to_list()

    page.open(server, "user=ada")
    add("where", "tag", value="horor")
    assert page.text("#filter-hint") == "No item has that tag."
    page.click("Cancel")
    add("where", "year", min="1990")
    add("unless", "decade", value="2000s")
    assert len(page.items) == 10 and all(1990 <= y < 2000 or y >= 2010 for y in listed("year"))
    add("max_per", "decade")
    assert {"1990s", "2010s"} <= set(listed("decade")) and len(set(listed("decade"))) == len(
        page.items
    )
    page.click("Remove the filter: at most 1 for each decade")
    add("boost", "tag", value="horror")
    rules = json.loads(parse_qs(page.address)["rules"][0])
    assert rules["boost"] == {"tag": {"horror": 2}}
    assert page.items == [
        r["item_id"] for r in server.post("recommend", user="ada", **rules)["items"]
    ]
    page.click("Similar")
    assert min(listed("year")) >= 1990


@at_both_widths
def test_the_picture_has_what_the_sentence_names_and_no_loose_end(page, server):
    page.open(server)
    for place in ("user=ada", "user=dara&tags=space", "picks=heat&picks=moon", "similar=alien"):
        page.follow(place)
        page.click("Why")
        sentence, boxes = page.texts(".why")[0], page.texts(".node > bdi")
        films = re.findall(r"\(\d{4}\)", sentence)
        assert len(films) == sum(box in sentence for box in page.texts(".node.item > bdi"))
        assert all(
            tag in sentence or tag.startswith("Your") for tag in page.texts(".node.tag > bdi")
        )
        assert len(boxes) > 1
        eventually(lambda: page.run(LOOSE_ENDS), [[], []])
        routes = [each for each in page.texts(".node.route") if "other route" not in each]
        assert len(page.texts(".node.route p")) == len(routes)
        assert "The model" not in boxes


def test_the_status_has_the_times_the_sources_and_the_failures(page, read_only):
    page.open(read_only, f"key={KEY}&user=ada")
    page.click("Status: 1 failure")
    info = read_only.get("info")
    used = [row["source"] for row in info["summary"] if row["rows"]]
    assert page.texts("tbody td:first-child") == used
    assert page.find("dl time").get_attribute("datetime") == info["refreshed_at"]
    assert info["failures"][0]["detail"] in page.text(".failures")
    page.press(Keys.TAB, Keys.ENTER)
    assert page.address == "user=ada"
