"""The Spark adapter on two executors of one core: against the local call, and Spark ML's ALS.

python -m benchmarks.spark [--only throughput|als] [--seconds 30] [--case gowalla] [--rounds 3]

Every timing is warm and ends with the top 10 lists in Parquet. Spark keeps its default settings.
"""

import argparse
import math
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp
from polars.testing import assert_frame_equal
from pyspark.ml.recommendation import ALS, ALSModel
from pyspark.sql import SparkSession

import folkwalk as fw
import folkwalk.spark as fs
from benchmarks.common import THREADS, read_case, seconds, shared_script, side_by_side
from tests.spark.cluster import two_executors

ALS_SETTINGS = {
    "defaults": {"rank": 10, "maxIter": 10, "regParam": 0.1, "alpha": 1.0},
    "larger": {"rank": 64, "maxIter": 10, "regParam": 0.1, "alpha": 20.0},
}
SAMPLE = 4_000  # users in the first call
SPARE = 1.5  # the copies need not be as slow as the original


def read_lists(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path / "*.parquet" if path.is_dir() else path).sort("user_id", "rank")


def users_within(model: fw.Recommender, users: pl.Series, budget: float) -> int:
    """How many users a local call serves in this many seconds, at its rate for these."""
    return math.ceil(budget * len(users) / seconds(partial(model.recommend, users)))


def long_batch(saves: pl.DataFrame, budget: float) -> tuple[fw.Recommender, pl.Series]:
    """A model of as many disjoint copies of the saves as it takes, and users to fill the time."""
    model = fw.fit(fw.Dataset(saves), threads=THREADS)
    copies = math.ceil(SPARE * users_within(model, model.users, budget) / len(model.users))
    ids = pl.col("user_id", "item_id").cast(pl.Int64)
    tiled = pl.concat(saves.with_columns(ids * copies + copy) for copy in range(copies))
    model = fw.fit(fw.Dataset(tiled), threads=THREADS)
    return model, model.users.shuffle(seed=0).head(users_within(model, model.users, budget)).sort()


def throughput(
    spark: SparkSession, saves: pl.DataFrame, folder: Path, budget: float, rounds: int
) -> None:
    model, users = long_batch(saves, budget)
    users.to_frame().write_parquet(folder / "users.parquet")

    def locally() -> None:
        model.recommend(users).write_parquet(folder / "local.parquet")

    def on_spark(limit: int | None = None) -> None:
        audience = spark.read.parquet(str(folder / "users.parquet"))
        lists = fs.recommend(model, audience.limit(limit) if limit else audience)
        lists.write.parquet(str(folder / "spread"), mode="overwrite")

    cold = seconds(partial(on_spark, SAMPLE))
    turns = [(seconds(locally), seconds(on_spark)) for _ in range(rounds)]
    local, spread = np.min(turns, axis=0)
    found, expected = read_lists(folder / "spread"), read_lists(folder / "local.parquet")
    assert_frame_equal(found, expected, check_exact=True)
    print(f"Top 10 for {len(users):,} users of {model.data}; the lists are equal.")
    print(f"Local {local:.1f} s, Spark {spread:.1f} s: {local / spread:.0%} (target: 70% at 30 s).")
    print("Each round:", ", ".join(f"{ours / theirs:.0%}" for ours, theirs in turns))
    print(f"The first call, for at most {SAMPLE:,} users, took {cold:.1f} s.\n", flush=True)


def unseen_lists(model: ALSModel, saves: pl.DataFrame) -> pl.DataFrame:
    """ALS's top 10 without each user's own items, which recommendForAllUsers leaves in."""
    (users, tastes), (items, traits) = (
        (table["id"].to_numpy(), np.array(table["features"].to_list(), np.float32))
        for factors in (model.userFactors, model.itemFactors)
        for table in [pl.DataFrame(factors.toArrow()).sort("id")]
    )
    pairs = np.searchsorted(users, saves["user_id"]), np.searchsorted(items, saves["item_id"])
    seen = sp.csr_array((np.ones(len(saves)), pairs))
    best = []
    for start in range(0, len(users), 1000):
        scores = tastes[start : start + 1000] @ traits.T
        scores[seen[start : start + 1000].nonzero()] = -np.inf
        top = np.argpartition(scores, -10)[:, -10:]
        best.append(np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1)), 1))
    return pl.DataFrame(
        {
            "user_id": users.repeat(10),
            "item_id": items[np.concatenate(best).ravel()],
            "rank": np.tile(np.arange(1, 11), len(users)),
        }
    )


def against_als(
    spark: SparkSession, saves: pl.DataFrame, test: pl.DataFrame, folder: Path, rounds: int
) -> None:
    pairs = saves.select("user_id", "item_id")
    pairs.write_parquet(folder / "saves.parquet")
    fitted = {}

    def walk() -> None:
        model = fs.fit(spark.read.parquet(str(folder / "saves.parquet")), threads=THREADS)
        fs.recommend(model, model.users).write.parquet(str(folder / "walk"), mode="overwrite")

    def factorise(name: str) -> None:
        als = ALS(
            userCol="user_id", itemCol="item_id", ratingCol="weight", implicitPrefs=True, seed=0
        ).setParams(**ALS_SETTINGS[name])
        events = spark.read.parquet(str(folder / "saves.parquet"))
        fitted[name] = als.fit(events.selectExpr("*", "1 as weight"))
        fitted[name].recommendForAllUsers(10).write.parquet(str(folder / "als"), mode="overwrite")

    def ndcg(lists: pl.DataFrame) -> float:
        return shared_script("score").score(test, lists)["ndcg@10"]

    rivals = [walk, partial(factorise, "defaults")]
    cold = [seconds(rival) for rival in rivals]
    ours, theirs = side_by_side(*rivals, rounds=rounds)
    print(f"First runs: folkwalk {cold[0]:.1f} s, ALS at its defaults {cold[1]:.1f} s.\n")
    print("| Fit and top 10 for all | Seconds | Times folkwalk's (target: 2) | NDCG@10 |")
    print("|---" * 4 + "|")
    print(f"| folkwalk | {ours:.1f} | | {ndcg(read_lists(folder / 'walk')):.4f} |", flush=True)
    for name, settings in ALS_SETTINGS.items():
        spent = theirs if name == "defaults" else seconds(partial(factorise, name))
        accuracy = ndcg(unseen_lists(fitted[name], pairs))
        stated = ", ".join(f"{setting}={value}" for setting, value in settings.items())
        row = f"| Implicit ALS, {name}: {stated} | {spent:.1f} | {spent / ours:.2f} "
        print(f"{row}| {accuracy:.4f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["throughput", "als"])
    parser.add_argument("--seconds", type=float, default=30, help="the batch's local time")
    parser.add_argument("--case", default="gowalla", help="one with saves; undated, for als")
    parser.add_argument("--rounds", type=int, default=3, help="the best of these counts")
    options = parser.parse_args()
    tables, test = read_case(options.case)
    with tempfile.TemporaryDirectory() as folder, two_executors({}) as (spark, _):
        if options.only != "als":
            throughput(spark, tables["saves"], Path(folder), options.seconds, options.rounds)
        if options.only != "throughput":
            against_als(spark, tables["saves"], test, Path(folder), options.rounds)


if __name__ == "__main__":
    main()
