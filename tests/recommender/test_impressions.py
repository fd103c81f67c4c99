"""A feed that moves: what was shown and passed over gives way, for a while."""

from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

import folkwalk as fw
from tests.recommender.suite import assert_same

NOW = datetime(2024, 6, 1)
MODELS = [fw.Blend(), fw.RestartWalk(), fw.Popular()]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@cache
def fitted(model):
    random = np.random.default_rng(0)
    saves = [
        {"user_id": user, "item_id": int(item) * 3 + user % 3, "timestamp": NOW - timedelta(day)}
        for user in range(90)
        for day, item in enumerate(np.unique(random.zipf(1.3, 25) % 60))
    ]
    return fw.fit(fw.Dataset(saves=saves), model)


def shown(pairs, times=3, days_ago=0):
    return [
        {
            "user_id": user,
            "item_id": item,
            "event": "impression",
            "timestamp": NOW - timedelta(days_ago, minutes=turn),
        }
        for user, item in pairs
        for turn in range(times)
    ]


def tops(model, k=3, **options):
    return model.recommend(model.users, k, **options).select("user_id", "item_id").rows()


@each_model
def test_a_top_three_gives_way_with_each_showing_and_comes_back(model):
    before = tops(fitted(model))

    def staying(**when):
        return len(set(before) & set(tops(fitted(model), recent=shown(before, **when)))) / 270

    assert staying(times=3) <= staying(times=1) < 1
    assert staying(times=3) < 1 / 3
    assert staying(days_ago=0) < staying(days_ago=14) < staying(days_ago=29) == 1


@each_model
def test_impressions_mean_the_same_stored_as_recent_and_only_to_their_user(model):
    model = fitted(model)
    events = shown(tops(model)[:3])
    stored = model.update(fw.Dataset(saves=events))
    assert_same(stored.recommend(model.users), model.recommend(model.users, recent=events))
    assert_same(stored.recommend(model.users[1:]), model.recommend(model.users[1:]))
    assert stored.recommend(0, 200)[:10].equals(stored.recommend(0))
    assert set(stored.recommend(0, 200)["item_id"]) == set(model.recommend(0, 200)["item_id"])


@each_model
def test_explain_gives_the_impressions_share(model):
    model = fitted(model)
    item = model.recommend(0)["item_id"][0]
    for other in model.recommend(0)["item_id"]:
        assert "impressions" not in model.explain(0, other)["route"]
    events = shown([(0, item)], times=2)
    parts = model.explain(0, item, recent=events)
    assert parts.filter(route="impressions")["share"].item() < 0
    score = model.recommend(0, allow=[item], recent=events)["score"].item()
    assert parts["share"].sum() == pytest.approx(score, abs=1e-4)


def test_an_anonymous_feed_moves_too():
    model = fitted(MODELS[0])
    first = model.recommend_for(k=3)["item_id"].to_list()
    later = model.recommend("guest", 3, recent=shown(("guest", item) for item in first))
    assert not set(first) & set(later["item_id"])


def test_an_impression_that_was_taken_up_does_not_count():
    model = fitted(MODELS[1])
    item = model.recommend(0)["item_id"][0]
    taken = [{"user_id": 0, "item_id": item, "event": "view", "timestamp": NOW}]
    with_it = shown([(0, item)], days_ago=1) + taken
    assert_same(*(model.recommend(0, recent=each, include_seen=True) for each in (taken, with_it)))


def test_an_event_without_a_time_is_later_than_what_the_model_holds():
    model = fitted(MODELS[1])
    item = model.data.saves.filter(user_id=0)["item_id"][0]

    def score(model, **options):
        return model.recommend(0, allow=[item], include_seen=True, **options)["score"].item()

    events = [row | {"timestamp": None} for row in shown([(0, item)])]
    stored = model.update(fw.Dataset(saves=events))
    assert score(model, recent=events) == score(stored) < score(model) / 100
    taken = [{"user_id": 0, "item_id": item}]
    for lowered in (stored, model.update(fw.Dataset(saves=shown([(0, item)], days_ago=-1)))):
        assert score(lowered, recent=taken) == score(model, recent=taken)


def test_updates_keep_only_the_impressions_that_still_count():
    model = fitted(MODELS[2])
    events = [
        *shown([(0, 1)], times=50),
        *shown([("long gone", 1)], days_ago=40),
        *shown(((1, item) for item in range(1000, 2500)), times=1),
    ]
    updated = model.update(fw.Dataset(saves=events))
    kept = updated.data.saves.filter(event="impression")
    assert dict(kept["user_id"].value_counts().rows()) == {0: 4, 1: 1000}
    assert kept.filter(user_id=0)["timestamp"].dt.minute().sort().to_list() == [0, 57, 58, 59]
    assert len(updated.data.saves.filter(pl.col("event").is_null())) == len(model.data.saves)


def test_an_impression_does_not_date_an_item():
    saves = [{"user_id": 1, "item_id": "old"}, *shown([(1, "listed")])]
    assert fw.Dataset(saves=saves, items=[{"item_id": "listed"}]).rows.item_time is None
