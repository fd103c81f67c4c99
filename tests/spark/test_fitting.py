import subprocess
import sys
from datetime import datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import folkwalk as fw
from folkwalk.data.meanings import Meanings


def assert_same_data(found, expected):
    for table in ("saves", "tags", "friends", "items"):
        assert_frame_equal(getattr(found, table), getattr(expected, table), check_exact=True)


def test_a_fit_equals_the_local_fit_on_the_same_events(adapter, spread, events):
    settings = {"directed": True, "stem": "english"}
    tables = {name: spread(table) for name, table in events.items()}
    found = adapter.fit(**tables, **settings, threads=1)
    expected = fw.fit(fw.Dataset(**events, **settings))
    assert_same_data(found.data, expected.data)
    assert_frame_equal(found.recommend(found.users), expected.recommend(expected.users))


@pytest.mark.parametrize("min_weight", [None, 2])
@pytest.mark.parametrize("dropped", [[], ["rating"], ["weight"], ["rating", "timestamp"]])
def test_events_mean_what_they_do_locally(adapter, spread, dropped, min_weight):
    random = np.random.default_rng(0)
    choices = {
        "user_id": ["ada", "ada ", "bo"],
        "item_id": [1, 2, 3, 4],
        "weight": [None, 0.0, 1.0, 1.0, 2.5, -1.0],
        "timestamp": [None, None, None, "20240531", "2024-06-01T10:00:00Z"],
        "event": [None, "View", "view", "skip", "impression", "Refund"],
        "rating": [None, None, None, 1.0, 5.0],
    }
    columns = {
        name: [of[at] for at in random.integers(len(of), size=600)] for name, of in choices.items()
    }
    saves = pl.DataFrame(columns).drop(dropped)
    settings = {"events": {"skip": "dismissal"}, "min_weight": min_weight}
    found, expected = adapter.dataset(spread(saves), **settings), fw.Dataset(saves, **settings)
    assert_same_data(found, expected)
    assert found.notes == expected.notes


def test_only_distinct_edges_reach_the_driver(spark):
    from folkwalk.spark.events import gathered

    plays = spark.range(30_000).selectExpr("id % 2 user_id", "id % 3 item_id", "0.5 weight")
    edges = gathered("saves", plays, Meanings(), add_up=True).sort("user_id", "item_id")
    assert edges.rows() == [(user, item, 2500.0) for user in range(2) for item in range(3)]


def test_repeats_add_up_without_a_weight_column(adapter, spark):
    plays = spark.range(3).selectExpr("'ada' user_id", "id % 2 item_id")
    assert adapter.dataset(plays).saves.rows() == [("ada", 0, 2.0), ("ada", 1, 1.0)]


def test_edges_may_exceed_the_limit_on_results(adapter, spark):
    # 4 MB that cannot be compressed, against a limit of 2 MB.
    saves = spark.range(250_000).selectExpr("xxhash64(id) user_id", "xxhash64(id, 1) item_id")
    sizes = {"shuffle.partitions": "16", "adaptive.advisoryPartitionSizeInBytes": "1m"}
    before = {name: spark.conf.get(f"spark.sql.{name}") for name in sizes}
    try:
        for name, size in sizes.items():
            spark.conf.set(f"spark.sql.{name}", size)
        assert len(adapter.dataset(saves).saves) == 250_000
    finally:
        for name, size in before.items():
            spark.conf.set(f"spark.sql.{name}", size)


def test_spark_types_mean_what_they_do_locally(adapter, spark):
    saves = spark.sql(
        """select collate(name, 'UTF8_LCASE') user_id, 7.00 item_id, null weight,
        timestamp_ntz'2024-05-31 12:00' timestamp from values ('Ada'), ('ada'), ('ada') t(name)"""
    )
    nobody = spark.sql("select 'a' user_id, 'b' friend_id where false")
    items = {"item_id": [7], "title": ["a local table"]}
    local = {
        "user_id": ["Ada", "ada", "ada"],
        "item_id": [Decimal(7)] * 3,
        "timestamp": [datetime(2024, 5, 31, 12)] * 3,
    }
    found = adapter.dataset(saves, friends=nobody, items=items)
    assert_same_data(found, fw.Dataset(local, items=items))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"weight": [5.0, -3.0]}, 'saves, at user_id "ada" and item_id 1: weight is -3.0; it m'),
        ({"weight": [np.nan, 1.0]}, "weight is nan"),
        ({"weight": [3e38, 3e38]}, "ada.* on item 1"),
        ({"timestamp": ["2024-01-01", "soon"]}, 'timestamp is "soon"'),
        ({"item_id": [1, None]}, "item_id is missing; fill in the id"),
    ],
)
def test_a_bad_event_is_named_and_cannot_hide_in_a_total(adapter, spark, columns, message):
    saves = pl.DataFrame({"user_id": ["ada", "ada"], "item_id": [1, 1], **columns})
    with pytest.raises(fw.FolkwalkError, match=message):
        adapter.fit(spark.createDataFrame(saves.to_arrow()))


def test_other_mistakes_are_refused_before_any_job(adapter, spark):
    saves = spark.range(1).selectExpr("int(raise_error('ran')) user_id", "id item_id")
    stream = spark.readStream.format("rate").load().selectExpr("1 user_id", "value item_id")
    for mistake, message in [
        ({"tags": saves}, 'tags has no column "tag"'),
        ({"items": saves.select("item_id", "item_id")}, 'two columns named "item_id"'),
        ({"tags": saves.selectExpr("*", "array('a') tag")}, 'tag is of type "array<string>"'),
        ({"items": stream}, "items is a stream"),
        ({"stem": "elvish"}, 'stem is "elvish"'),
        ({"threads": 0}, "threads is 0"),
        ({"model": "popular"}, "such as Blend"),
    ]:
        with pytest.raises(fw.FolkwalkError, match=message):
            adapter.fit(saves, **mistake)


def test_without_pyspark_the_import_says_what_to_install():
    script = "import sys; sys.modules['pyspark'] = None; import folkwalk.spark"
    failure = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "FolkwalkError: This needs pyspark." in failure
    assert "folkwalk[spark]" in failure


@pytest.mark.parametrize("marks", [[], ["shared"]])
def test_guests_and_private_rows_are_left_out_as_they_are_locally(adapter, spread, marks):
    users = ["ada"] * 6 + ["bo", None, None]
    columns = {"user_id": users, "item_id": 1, "shared": [user != "bo" for user in users]}
    saves = pl.DataFrame(columns).select("user_id", "item_id", *marks)
    found, expected = adapter.dataset(spread(saves)), fw.Dataset(saves)
    assert_same_data(found, expected)
    assert found.notes == expected.notes
    assert ("bo" in found.user_ids.series) != bool(marks)


def test_a_catalogues_attributes_come_along(adapter, spread):
    columns = {"item_id": [1, 2], "size.cm": [4.5, None], "colours": [["red", "blue"], ["red"]]}
    items = pl.DataFrame(columns | {"status": "new", "box": [{"width": 2}] * 2})
    with pytest.warns(fw.FolkwalkWarning, match='ignored "box"'):
        found = adapter.dataset(items=spread(items)).items
    assert found.equals(items.select("item_id", "colours", "size.cm", "status"))
