"""The site's rules, against a plain reading of them over each user's whole ranking."""

import math
from collections import Counter
from datetime import date, datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

import folkwalk as fw
from folkwalk.errors import FolkwalkError

COUNT = 400
MODELS = [fw.Blend(), fw.RestartWalk(), fw.Popular(), fw.ItemKnn()]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)
USERS = [0, 1, 2, 59, "nobody"]


def catalogue():
    random = np.random.default_rng(0)
    return [
        {
            "item_id": item,
            # The brand follows the taste, so that a list is full of one.
            "brand": ["Acme", "Bolt", "Crux", "Dune"][item % 4] if item % 50 else None,
            "category": [f"c{each}" for each in random.choice(12, 1 + item % 2, replace=False)],
            "price": round(float(random.uniform(1, 50)), 2) if item % 7 else None,
            "sizes": [int(each) for each in random.choice(range(36, 46), 2, replace=False)],
            "in_stock": bool(item % 3),
            "released": date(2020, 1, 1) + timedelta(item),
            "stocked": (datetime(2020, 1, 1) + timedelta(hours=item)).isoformat(),
            "code": f"{item % 10:03}",
        }
        for item in range(COUNT)
    ]


ITEMS = catalogue()
GORY = set(range(0, COUNT, 5))


@cache
def fitted(model):
    random = np.random.default_rng(1)
    saves = [
        {"user_id": user, "item_id": int(item) * 4 + (user + (place > 9)) % 4}
        for user in range(60)
        for place, item in enumerate(random.choice(70, 12, replace=False))
    ]
    tags = [{"item_id": item, "tag": "gory"} for item in GORY]
    return fw.fit(fw.Dataset(saves=saves, items=pl.DataFrame(ITEMS), tags=tags), model)


def listed(model, user, k=10, **options):
    rows = fitted(model).recommend(user, k, on_unknown="popular", **options)
    return rows.select("item_id", "score", "source").rows()


CONDITIONS = [
    ({"brand": "acme"}, lambda item: item["brand"] == "Acme"),
    ({"Brand": ["Bolt", "crux", "no such"]}, lambda item: item["brand"] in ("Bolt", "Crux")),
    ({"brand": []}, lambda item: False),
    ({"category": ["c1", "c2"]}, lambda item: {"c1", "c2"} & set(item["category"])),
    ({"price": {"max": 20}}, lambda item: item["price"] and item["price"] <= 20),
    ({"price": {"min": "45.5"}}, lambda item: item["price"] and item["price"] >= 45.5),
    ({"price": dict.fromkeys(["min", "max"], ITEMS[1]["price"])}, lambda item: item is ITEMS[1]),
    ({"sizes": 38.0}, lambda item: 38 in item["sizes"]),
    ({"sizes": [36, 45]}, lambda item: {36, 45} & set(item["sizes"])),
    ({"sizes": {"min": 40, "max": 41}}, lambda item: {40, 41} & set(item["sizes"])),
    ({"in stock": False}, lambda item: not item["in_stock"]),
    ({"released": {"max": date(2020, 2, 1)}}, lambda item: item["released"] <= date(2020, 2, 1)),
    ({"released": {"min": "2020-12-01"}}, lambda item: item["released"] >= date(2020, 12, 1)),
    ({"released": {"min": datetime(2020, 1, 1)}}, lambda item: True),
    ({"stocked": {"min": "2020-01-02T12:00"}}, lambda item: item["item_id"] >= 36),
    ({"stocked": {"max": datetime(2020, 1, 2, 12)}}, lambda item: item["item_id"] <= 36),
    ({"stocked": "2020-01-01T05:00:00"}, lambda item: item["item_id"] == 5),
    ({"categories": "c1"}, lambda item: "c1" in item["category"]),
    ({"size": 38}, lambda item: 38 in item["sizes"]),
    ({"Tags": ["gory", 1.5]}, lambda item: item["item_id"] in GORY),
    ({"code": "007"}, lambda item: item["code"] == "007"),
    ({"tag": "GORY"}, lambda item: item["item_id"] in GORY),
]


@each_model
@pytest.mark.parametrize(("rule", "holds"), CONDITIONS, ids=[str(c[0]) for c in CONDITIONS])
def test_where_keeps_and_unless_drops_before_the_cut_and_no_score_changes(model, rule, holds):
    for user in USERS:
        whole = listed(model, user, COUNT)
        assert listed(model, user, where=rule) == [r for r in whole if holds(ITEMS[r[0]])][:10]
        assert listed(model, user, unless=rule) == [r for r in whole if not holds(ITEMS[r[0]])][:10]


def test_all_of_where_must_hold_and_any_of_unless_drops():
    rules = {"brand": "acme", "tag": "gory"}
    acme = {item["item_id"] for item in ITEMS if item["brand"] == "Acme"}
    kept, left = (
        listed(MODELS[0], "nobody", COUNT, **{name: rules}) for name in ("where", "unless")
    )
    assert {row[0] for row in kept} == acme & GORY
    assert {row[0] for row in left} == set(range(COUNT)) - acme - GORY


def within_quotas(rows, limits):
    used, kept = Counter(), []
    for row in rows:
        item = ITEMS[row[0]] | {"tag": "gory" if row[0] in GORY else None}
        cells = {name: item[name] for name in limits if item[name] is not None}
        values = [
            (name, value)
            for name, cell in cells.items()
            for value in (cell if isinstance(cell, list) else [cell])
        ]
        if all(used[name, value] < limits[name] for name, value in values):
            used.update(values)
            kept.append(row)
    return kept


@each_model
@pytest.mark.parametrize(
    "limits", [{"brand": 2}, {"brand": 1}, {"category": 1}, {"brand": 3, "tag": 1}], ids=str
)
def test_max_per_fills_the_list_whenever_it_can_and_pages_join_up(model, limits):
    for user in USERS:
        expected = within_quotas(listed(model, user, COUNT), limits)
        assert listed(model, user, 12, max_per=limits) == expected[:12]
        pages = [listed(model, user, 3, offset=start, max_per=limits) for start in (0, 3, 6, 9)]
        assert [row for page in pages for row in page] == expected[:12]


@each_model
@pytest.mark.parametrize("factor", [0.001, 0.5, 2, 1000])
def test_a_boost_multiplies_the_odds_of_those_items_alone(model, factor):
    boost = {"category": {"c3": factor, "c4": 3}, "in_stock": {True: 1.5}}

    def factor_of(item):
        categories = [boost["category"].get(name, 1) for name in ITEMS[item]["category"]]
        return math.prod(categories) * (1.5 if ITEMS[item]["in_stock"] else 1)

    for user in USERS[:4]:
        plain = [row for row in listed(model, user, COUNT) if row[2] == "walk"]
        odds = math.exp if isinstance(model, fw.Blend) else float
        expected = {item: odds(score) * factor_of(item) for item, score, _ in plain}
        found = listed(model, user, boost=boost)
        assert [odds(score) for _, score, _ in found] == pytest.approx(
            sorted(expected.values(), reverse=True)[:10], rel=1e-4
        )
        assert all(odds(row[1]) == pytest.approx(expected[row[0]], rel=1e-4) for row in found)
        assert found == listed(model, user, COUNT, boost=boost)[:10]


def test_a_boost_reorders_the_fill_too():
    def crux(rows):
        return sum(ITEMS[row[0]]["brand"] == "Crux" for row in rows)

    boost = {"brand": {"crux": 20}}
    boosted = listed(MODELS[0], "nobody", boost=boost)
    assert crux(listed(MODELS[0], "nobody")) < 8 <= crux(boosted)
    assert boosted == listed(MODELS[0], "nobody", COUNT, boost=boost)[:10]


def test_rules_work_together_on_every_query_and_in_a_batch():
    model = fitted(MODELS[0])
    rules = {
        "where": {"price": {"max": 30}},
        "unless": {"tag": "gory"},
        "max_per": {"brand": 2},
        "boost": {"category": {"c1": 4}},
    }
    everyone = model.recommend(model.users, 8, **rules)
    assert everyone.equals(pl.concat(model.recommend(user, 8, **rules) for user in model.users))
    for found in (
        model.recommend(3, 8, **rules),
        model.recommend_for([1, 2], k=8, **rules),
        model.recommend_for([1], user=3, k=8, **rules),
        model.similar_items(1, 8, **rules),
    ):
        items = [ITEMS[item] for item in found["item_id"]]
        assert len(items) == 8
        assert all(item["price"] <= 30 and item["item_id"] not in GORY for item in items)
        assert max(Counter(item["brand"] for item in items if item["brand"]).values()) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"colour": "red"}}, 'no attribute "colour". Rules can name: "tag", "brand"'),
        ({"max_per": {"colour": 1}}, 'no attribute "colour"'),
        ({"boost": {"colour": {"red": 2}}}, 'no attribute "colour"'),
        ({"where": "brand=acme"}, "give a mapping"),
        ({"where": {"brand": None}}, "give text, a number or a flag"),
        ({"where": {"price": float("nan")}}, "give text, a number or a flag"),
        ({"where": {"price": {"below": 3}}}, 'a range has "min", "max" or both'),
        ({"where": {"price": {}}}, 'a range has "min", "max" or both'),
        ({"where": {"price": {"max": "cheap"}}}, "neither a number nor a date"),
        ({"unless": {"brand": {"max": 3}}}, "has no numbers"),
        ({"where": {"brand": list(map(str, range(1001)))}}, "give at most 1,000"),
        ({"where": {"price": {"min": "2020-01-01"}}}, "has no dates"),
        ({"max_per": {"brand": 0}}, "a whole number, 1 or more"),
        ({"boost": {"brand": 2}}, "give a mapping"),
        ({"boost": {"brand": {"acme": 0}}}, "To drop items, use unless"),
        ({"boost": {"brand": {"acme": float("nan")}}}, "give a number from"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(options, message):
    with pytest.raises(FolkwalkError, match=message):
        fitted(MODELS[2]).recommend(0, **options)
