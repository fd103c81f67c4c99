import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import folkwalk as fw
from tests.conftest import skip_unless
from tests.spark.cluster import two_executors

SETTINGS = {
    "spark.sql.shuffle.partitions": "2",
    # A zone that Java knows and polars does not.
    "spark.sql.session.timeZone": "GMT+05:30",
    "spark.driver.maxResultSize": "2m",
    # These jobs are tiny, so compiling them costs more than it saves.
    "spark.sql.codegen.wholeStage": "false",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
}


@pytest.fixture(scope="package")
def adapter():
    skip_unless(find_spec("pyspark"), 'needs pyspark: pip install ".[spark]"')
    import folkwalk.spark

    return folkwalk.spark


@pytest.fixture(scope="package")
def cluster(adapter, tmp_path_factory):
    skip_unless(shutil.which("java") or os.environ.get("JAVA_HOME"), "Spark needs Java 17 or later")
    from pyspark import SparkFiles

    warehouse = {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
    with two_executors(SETTINGS | warehouse) as (session, driver):
        shipped = Path(SparkFiles.getRootDirectory())
        yield session, driver
        session.stop()
        assert not shipped.exists(), "the shipped models outlived the session"


@pytest.fixture(scope="package")
def spark(cluster):
    return cluster[0]


@pytest.fixture(scope="package")
def spread(spark):
    """A polars frame as a Spark one, with its rows dealt out to both executors."""
    return lambda frame: spark.createDataFrame(frame.to_arrow()).repartition(2)


@pytest.fixture(scope="package")
def events():
    """A small site, with repeats, gaps, several spellings and ids of more than one type."""
    random = np.random.default_rng(0)

    def some(values, count):
        return pl.Series(values).gather(random.integers(len(values), size=count))

    users, items = list(range(80)), [f"item {n}" for n in range(60)] + ["007", "7"]
    times = pl.Series([None, *range(0, 10**15, 10**13)], dtype=pl.Datetime("us", "UTC"))
    spellings = ["Jazz", "jazz", " JAZZ ", "running", "runs", "Café", "cafe\u0301", "", None]
    return {
        "saves": pl.DataFrame(
            {
                "user_id": some(users, 1500).cast(pl.Int32),
                "item_id": some(items, 1500),
                "weight": some([None, 0.0, 0.1, 1e-60, 2.5, 7.0], 1500),
                "timestamp": some(times, 1500),
                "ignored": -1,
            }
        ),
        "tags": pl.DataFrame(
            {
                "user_id": some([None, float("nan"), *map(float, users[:9])], 600),
                "item_id": some(items[:12], 600),
                "tag": some(spellings, 600),
                # Neither the order of this text nor that of these counts is the order of time.
                "timestamp": some(
                    ["2001-01-01T01:00+09:00", "2000-12-31 20:00", "999999999", "978000000000", ""],
                    600,
                ),
            }
        ),
        "friends": pl.DataFrame({"user_id": some(users, 200), "friend_id": some(users, 200)}),
        "items": pl.DataFrame(
            {
                "item_id": some([*items, "unsaved"], 90),
                "title": some(["Zebra", "apple", "", None], 90),
                "timestamp": some(times.dt.date(), 90),
                "available": some(["yes", "yes", "yes", "no", None], 90),
            }
        ),
    }


@pytest.fixture(scope="package")
def model(events):
    return fw.fit(fw.Dataset(**events))
