"""Rules over HTTP give the library's lists, and follow the catalogue as it changes."""

import json

import polars as pl
import pytest

import folkwalk as fw
from tests.recommender.test_rules import fitted
from tests.server.process import NEVER, Server, refused

RULES = {
    "where": {"price": {"max": 30}, "in_stock": True},
    "unless": {"category": ["c1", "c2"]},
    "max_per": {"brand": 2},
    "boost": {"category": {"c3": 4}},
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    fitted(fw.Blend()).save(folder / "shop.fwalk")
    with Server(folder / "shop.fwalk", "--state", folder / "s", "--rebuild-after", NEVER) as server:
        yield server


def ids(answer):
    return [row["item_id"] for row in answer["items"]]


def test_rules_in_a_body_and_in_a_query(shop):
    model, in_query = fitted(fw.Blend()), {name: json.dumps(rule) for name, rule in RULES.items()}
    expected = model.recommend(1, **RULES)["item_id"].to_list()
    assert ids(shop.post("recommend", user=1, **RULES)) == expected
    assert ids(shop.get("recommend", user=1, **in_query)) == expected
    similar = model.similar_items(1, **RULES)["item_id"].to_list()
    assert ids(shop.get("similar-items", item=1, **in_query)) == similar
    for rule in ('{"colour": "red"}', "brand=acme", '["brand"]', '{"price": {"below": 3}}'):
        refused(shop.http.get("/api/recommend", params={"user": 1, "where": rule}), 422)


def test_where_follows_a_change_of_price_at_once(shop):
    where = {"price": {"max": 30}}
    first, second, *_ = ids(shop.post("recommend", user=2, where=where))
    for change in ({"item_id": first, "price": "sold out"}, {"item_id": second, "price": 31}):
        shop.post("events", add={"items": [change]})
        assert change["item_id"] not in ids(shop.post("recommend", user=2, where=where))
    cheap = fitted(fw.Blend()).recommend(2, 12, where=where).filter(pl.col("rank") > 2)
    assert ids(shop.post("recommend", user=2, where=where)) == cheap["item_id"].to_list()
