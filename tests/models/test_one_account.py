"""Whatever one account sends, other people's lists hardly change."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import folkwalk as fw
from tests.models.test_blend import PAIR, clubs

START, END = datetime(2024, 1, 1), datetime(2024, 4, 10)


def news_site(users=400, items=500):
    """People read mostly the latest stories of their own genre, and tag a few."""
    random = np.random.default_rng(0)
    born, appeal = np.sort(random.uniform(0, 100, items)), random.pareto(1.5, items) + 0.3
    rows = []
    for user in range(users):
        taste = appeal * np.where(np.arange(items) % 5 == user % 5, 8, 1)
        for day in random.uniform(5, 100, random.integers(8, 30)):
            chances = taste * (born < day) * (np.exp(np.minimum(born - day, 0) / 15) + 0.02)
            item = random.choice(items, p=chances / chances.sum())
            rows.append((str(user), str(item), START + timedelta(day)))
    saves = pl.DataFrame(rows, [*PAIR, "timestamp"], orient="row")
    topic = pl.format("t{}-{}", pl.col("item_id").cast(int) % 5, pl.int_range(pl.len()) % 6)
    return {"saves": saves, "tags": saves.gather_every(3).select(*PAIR, tag=topic)}


def attacks(tables):
    """By name, the tables that the account sends. Its ids sort first, so that every code shifts."""
    counts = tables["saves"]["item_id"].value_counts().sort("count", "item_id", descending=True)
    items, tags = counts["item_id"].to_list(), ["mine"]
    if "tags" in tables:
        tags = tables["tags"]["tag"].value_counts().sort("count", "tag")["tag"].reverse().to_list()

    def saves(items, start=datetime(2026, 1, 1), gap=1, **columns):
        times = [start + timedelta(seconds=gap * n) for n in range(len(items))]
        rows = {"user_id": "-1", "item_id": items, "timestamp": times, **columns}
        return {"saves": pl.DataFrame(rows)}

    def tagged(items, tags):
        rows = pl.DataFrame({"user_id": "-1", "item_id": items})
        return {"tags": rows.join(pl.DataFrame({"tag": tags}), how="cross")}

    return {
        "an unknown id": saves(["-1"]),
        "a popular item in 1970": saves(items[:1], datetime(1970, 1, 2)),
        "an old item, latest of all": saves(items[-1:]),
        "everything in 1970": saves(items, datetime(1970, 1, 2)),
        "everything at once": saves([*items, "-1"], gap=0),
        "a huge weight": saves([*items[:20], "-1"], weight=[1.0] * 20 + [1e30]),
        "after every popular item": saves([x for item in items[:40] * 20 for x in (item, "-1")]),
        "a flood of unknown ids": saves([str(-n) for n in range(1, 20_000)]),
        "a flood of repeats": saves(["-1"] * 20_000, event=["buy", "view"] * 10_000),
        "every tag on an item": tagged(["-1"], tags),
        "a few tags on everything": tagged([*items, "-1"], tags[:8]),
    }


def assert_unspoiled(before, after):
    users, known = before.users[:400], before.items.implode()
    was, now = before.recommend(users), after.recommend(users)
    assert now.filter(~pl.col("item_id").is_in(known))["user_id"].n_unique() <= 0.05 * len(users)
    assert len(was.join(now, on=PAIR, how="anti")) <= 0.05 * len(was)
    assert after.recommend_for()["item_id"].is_in(known).all()


def other_lists(model, before):
    """The entries of the lists that are not for a known user."""
    items, tags = before.items[::3], before.data.tags["tag"].unique().sort()
    guests = {"user_id": "guest " + items, "item_id": items}
    return {
        "similar": set(model.similar_items(items)["similar_to", "item_id"].rows()),
        "sessions": set(model.recommend(guests["user_id"], recent=guests)[PAIR].rows()),
        "tags": {(tag, item) for tag in tags for item in model.recommend_for(tags=tag)["item_id"]},
    }


SITE = news_site()
ATTACKS = attacks(SITE)


@pytest.fixture(scope="module")
def model():
    return fw.fit(fw.Dataset(**SITE))


@pytest.mark.parametrize("name", ATTACKS)
def test_through_an_update_or_a_fit(model, name):
    updated = model.update(add=fw.Dataset(**ATTACKS[name]))
    others = other_lists(model, model)
    for changed in (updated, fw.fit(updated.data)):
        assert_unspoiled(model, changed)
        for kind, entries in other_lists(changed, model).items():
            assert len(entries - others[kind]) <= 0.05 * len(entries), kind


@pytest.mark.filterwarnings("ignore::folkwalk.FolkwalkWarning")
@pytest.mark.parametrize(
    "path", ["dated-cases/deskdrop-future", "data/ml-latest-small", "data/beer-answers"]
)
def test_on_public_data(shared, path):
    source = shared / path
    data = fw.read(source / "saves.parquet" if "cases" in path else source)
    model, tables = fw.fit(data), {"saves": data.saves, "tags": data.tags}
    as_text = pl.col("item_id").cast(pl.String)
    sent = attacks({name: rows.with_columns(as_text) for name, rows in tables.items() if len(rows)})
    for rows in sent.values():
        assert_unspoiled(model, model.update(add=fw.Dataset(**rows)))


def test_a_new_item_that_the_site_lists_is_fresh_at_once(model):
    story = fw.Dataset(items={"item_id": ["scoop"], "timestamp": [END]})
    listed = model.update(add=story).recommend(model.users, k=30)
    assert listed.filter(item_id="scoop").height > 0.5 * len(model.users)


def test_an_account_past_its_allowance_still_has_all_of_its_own_rows(model):
    most = model.items.head(len(model.items) - 3)
    greedy = model.update(add=fw.Dataset({"user_id": ["-1"] * len(most), "item_id": most}))
    assert set(greedy.recommend("-1")["item_id"]) == set(model.items.tail(3))


def test_an_account_that_is_close_to_everyone_cannot_pass_its_own_item_on():
    """All that people share is one item, so every walk through it meets the account."""
    pairs = [(user, item) for user in range(300) for item in (0, 1 + user // 2, 200 + user // 3)]
    model = fw.fit(fw.Dataset(pl.DataFrame(pairs, PAIR, orient="row")))
    listed = model.update(add=fw.Dataset({"user_id": [-1, -1], "item_id": [0, -1]}))
    assert listed.recommend(range(300)).filter(item_id=-1).height <= 15


def test_someone_whose_items_nobody_shares_gets_popular_ones():
    saves, tags = clubs()
    loner = pl.DataFrame({"user_id": 999, "item_id": [1001, 1002]})
    friends = {"user_id": [999], "friend_id": [3]}
    model = fw.fit(fw.Dataset(pl.concat([saves, loner], how="vertical_relaxed"), tags, friends))
    holders = saves["item_id"].value_counts()
    listed = model.recommend(999).join(holders, on="item_id")
    assert listed["count"].min() > holders["count"].median()


@pytest.mark.filterwarnings("ignore::folkwalk.FolkwalkWarning")
def test_so_do_two_such_listeners_on_lastfm(shared):
    data = fw.read(shared / "data/hetrec2011-lastfm-2k")
    listeners = data.saves["item_id"].value_counts()
    listed = fw.fit(data).recommend([112, 1893]).join(listeners, on="item_id")
    assert len(listed) == 20
    assert listed["count"].median() > 50
