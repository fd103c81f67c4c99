from collections import Counter
from datetime import date
from random import Random

import polars as pl
import pytest

import folkwalk as fw
from folkwalk.evaluation.ablation import ablations
from folkwalk.graph.graph import Graph
from tests.evaluation.sites import day, pairs, tables


def saves(*rows, columns=("user_id", "item_id", "timestamp")):
    return pl.DataFrame(rows, list(columns[: len(rows[0])]), orient="row")


def tags(*rows):
    return saves(*rows, columns=("user_id", "item_id", "tag", "timestamp"))


def test_a_held_out_pair_takes_its_tags_and_their_counts_along():
    data = fw.Dataset(
        tags=tags(("u", "a", "rock", day(2)), ("u", "a", "pop", day(3)), ("u", "b", "rock", day(1)))
    )
    split = fw.split(data, "last")
    assert pairs(split.test) == {("u", "a")}
    assert split.train.tags.drop("timestamp").rows() == [("u", "b", "rock")]
    assert split.train.tag_names.series.to_list() == ["rock"]
    graph = Graph(split.train.rows)
    assert graph.user_tags.matrix.values.tolist() == graph.item_tags.matrix.values.tolist() == [1]


@pytest.mark.parametrize("by", [0.2, 0.8, "last", "2024-03-01"])
def test_training_equals_a_dataset_that_never_had_the_test_pairs(site, by):
    split = fw.split(site, by, seed=3)
    given = tables()
    for name in ("saves", "tags"):
        given[name] = given[name].join(split.test, on=["user_id", "item_id"], how="anti")
    fresh = fw.Dataset(**given)
    assert len(split.test) > 100
    assert pairs(split.test, split.train.saves) == pairs(site.saves)
    for name in ("saves", "tags", "friends"):
        expected = getattr(fresh, name)
        if isinstance(by, float):  # only a split in time keeps the events' times
            expected = expected.drop("timestamp", strict=False)
        assert getattr(split.train, name).equals(expected)
    assert split.train.item_ids.series.equals(fresh.item_ids.series)
    assert split.train.rows.item_time.tolist() == fresh.rows.item_time.tolist()


@pytest.mark.parametrize(
    ("share", "wanted"), [(0.2, {2: 1, 5: 1, 20: 4}), (0.8, {2: 1, 5: 4, 20: 16})]
)
def test_each_user_gives_their_share_but_never_everything(share, wanted):
    data = fw.Dataset(
        saves=saves(*((size, item) for size in (1, 2, 5, 20) for item in range(size)))
    )
    assert Counter(fw.split(data, share).test["user_id"]) == wanted


def test_the_seed_alone_decides_a_split(site):
    shuffled = fw.Dataset(
        **{n: t.sample(fraction=1, shuffle=True, seed=1) for n, t in tables().items()}
    )
    assert fw.split(site, seed=4).test.equals(fw.split(shuffled, seed=4).test)
    assert not fw.split(site, seed=4).test.equals(fw.split(site, seed=5).test)


def test_every_item_is_equally_likely_to_be_held_out():
    data = fw.Dataset(saves=saves(*((user, item) for user in range(2000) for item in range(5))))
    counts = Counter(fw.split(data).test["item_id"])
    assert all(340 < counts[item] < 460 for item in range(5))


@pytest.mark.parametrize("by", [0.9, "last", date(2024, 1, 2)])
def test_dismissed_and_unavailable_items_are_never_to_be_found(by):
    rows = [
        ("u", "old", day(0), 1),
        ("u", "new", day(5), 1),
        ("u", "no", day(6), 0),
        ("u", "gone", day(7), 1),
    ]
    data = fw.Dataset(
        saves=saves(*rows, columns=("user_id", "item_id", "timestamp", "weight")),
        tags=tags(("u", "no", "dull", day(6))),
        items={"item_id": ["gone"], "available": [False]},
    )
    assert {"new"} <= set(fw.split(data, by).test["item_id"]) <= {"new", "old"}


def test_a_date_cuts_tags_and_items_too_and_undated_rows_are_always_known():
    data = fw.Dataset(
        saves=saves(
            ("u", "old", day(1)),
            ("u", "undated", None),
            ("u", "unborn", day(12)),
            ("v", "old", day(10)),
            ("w", "old", day(11)),
        ),
        tags=tags(
            ("u", "old", "early", day(1)),
            ("u", "old", "late", day(15)),
            ("u", "undated", "late", day(15)),
            ("w", "old", "timeless", None),
            (None, "old", "described", None),
            (None, "old", "described later", day(15)),
            (None, "unborn", "spoiler", None),
        ),
        items={"item_id": ["unborn", "unread"], "timestamp": [day(11), day(2)]},
    )
    split = fw.split(data, day(10))
    assert pairs(split.test) == {("u", "unborn"), ("v", "old")}
    assert pairs(split.train.saves) == {("u", "old"), ("u", "undated")}
    assert set(split.train.tags["tag"]) == {"early", "timeless", "described"}
    assert set(split.train.item_ids.series) == {"old", "undated", "unread"}
    assert set(split.train.user_ids.series) == {"u", "w"}
    assert split.train.rows.item_time.max() < day(10).timestamp() * 1e6


def test_the_last_item_is_the_latest_dated_one():
    rows = [
        ("u", "a", day(9)),
        ("u", "b", day(3)),
        ("u", "c", None),
        ("v", "a", None),
        ("v", "b", None),
    ]
    assert pairs(fw.split(fw.Dataset(saves=saves(*rows)), "last").test) == {("u", "a")}


@pytest.mark.parametrize(
    ("by", "message"),
    [
        *(
            (by, "give a share between 0 and 1")
            for by in (0, 1, "20", "nan", "soon", "", None, True)
        ),
        ("1999-01-01", "nothing to train on. The dates run from 2024-01-01 to 2024-04-09"),
        ("2030-01-01", "nothing to test on"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(site, by, message):
    with pytest.raises(fw.FolkwalkError, match=message):
        fw.split(site, by)


def test_data_too_poor_to_split_is_refused():
    data = fw.Dataset(saves=saves(("u", "a"), ("v", "a")))
    with pytest.raises(fw.FolkwalkError, match="two items or more"):
        fw.split(data)
    with pytest.raises(fw.FolkwalkError, match="needs dates"):
        fw.split(data, "last")


def test_without_tags_people_still_hold_what_they_tagged():
    data = fw.Dataset(
        saves={"user_id": ["u", "u"], "item_id": ["a", "no"], "weight": [7, 0]},
        tags=tags(*(("u", item, tag) for item in ("a", "b", "no") for tag in "xy")),
        friends={"user_id": ["u"], "friend_id": ["v"]},
    )
    poorer = ablations(data)
    assert poorer["tags"].saves.rows() == [("u", "a", 7), ("u", "b", 1), ("u", "no", 0)]
    sizes = {name: (len(each.tags), len(each.friends)) for name, each in poorer.items()}
    assert sizes == {"tags": (0, 2), "friends": (6, 0), "tags and friends": (0, 0)}


def events(*rows):
    return saves(*rows, columns=("user_id", "item_id", "timestamp", "weight", "event"))


def test_a_date_cuts_between_the_events_of_one_pair():
    january, june, september = day(10), day(160), day(250)
    log = events(
        ("u", "again", january, 1, None),
        ("u", "again", september, 500, None),
        ("u", "regretted", january, 2, None),
        ("u", "regretted", september, 0, None),
        ("u", "forgiven", january, 0, None),
        ("u", "forgiven", september, 1, None),
        ("u", "shown first", january, 1, "impression"),
        ("u", "shown first", september, 1, None),
        ("u", "only shown", september, 1, "impression"),
        ("u", "soon regretted", september, 1, None),
        ("u", "soon regretted", day(251), 1, "hide"),
    )
    split = fw.split(fw.Dataset(log), june)
    assert pairs(split.test) == {("u", "shown first")}
    assert split.train.saves.select("item_id", "weight", "event").rows() == [
        ("again", 1, None),
        ("forgiven", 0, None),
        ("regretted", 2, None),
        ("shown first", 1, "impression"),
    ]


def verdicts(log):
    """Each pair's weight, or 0, by reading plain saves and dismissals in order."""
    weights = {}
    for user, item, _, weight, event in log.sort("timestamp").rows():
        if event is None:
            weights[user, item] = weight and weights.get((user, item), 0) + weight
    return weights


@pytest.mark.parametrize("by", [0.3, "last"])
@pytest.mark.parametrize("seed", range(3))
def test_what_remains_keeps_its_verdict_and_only_interest_is_sought(by, seed):
    draw = Random(seed)
    rows = [
        (draw.randrange(12), draw.randrange(8), day(n), *outcome)
        for n in range(250)
        for outcome in [draw.choice([(1, None), (3, None), (0, None), (1, "impression")])]
    ]
    expected = verdicts(events(*rows))
    split = fw.split(fw.Dataset(events(*rows)), by, seed=seed)
    sought = pairs(split.test)
    assert len(sought) > 8 and all(expected.get(pair) for pair in sought)
    train, left = split.train, Graph(split.train.rows).pairs
    ids = zip(train.user_ids.take(left.user), train.item_ids.take(left.item), strict=True)
    assert dict(zip(ids, left.weight, strict=True)) == {
        pair: weight for pair, weight in expected.items() if pair not in sought
    }
    assert ("timestamp" in train.saves) == (by == "last")


def test_without_tags_people_still_hold_what_they_were_shown_and_tagged():
    data = fw.Dataset(events(("u", "a", day(1), 1, "impression")), tags(("u", "a", "x", day(2))))
    assert ablations(data)["tags"].saves["event"].to_list() == ["impression", None]
