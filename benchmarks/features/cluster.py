"""Spark, on two executors of one core, beside the local call and an empty job of the same shape."""

from collections.abc import Callable

import polars as pl
from pyspark.sql import SparkSession

import folkwalk as fw
import folkwalk.spark as fs
from benchmarks.common import THREADS, seconds
from benchmarks.features.questions import BATCH
from benchmarks.features.site import Site
from benchmarks.features.table import in_turns


def _empty_job(spark: SparkSession, site: Site, rows: pl.DataFrame) -> None:
    """Shuffle the finished lists, pass them through Python, and write them."""
    lists = spark.createDataFrame(rows.to_arrow()).repartition(2 * THREADS, "user_id")
    lists = lists.mapInArrow(lambda batches: batches, lists.schema)
    lists.write.parquet(str(site.folder / "floor"), mode="overwrite")


def warm_up(spark: SparkSession, site: Site) -> None:
    """Starting Java's compiler and Python's workers is Spark's cost, and is paid once."""
    tables = {"saves": spark.createDataFrame(site.tables["saves"].head(5000).to_arrow())}
    model = fs.fit(**tables)
    for _ in range(2):
        fs.recommend(model, model.users, why=True).collect()
        _empty_job(spark, site, model.recommend(model.users))


def measure(
    spark: SparkSession,
    site: Site,
    model: fw.Recommender,
    in_python: dict[str, float],
    add: Callable[[str, str, float, float], None],
) -> None:
    tables = {name: spark.read.parquet(str(site.files / f"{name}.parquet")) for name in site.tables}

    def collect(_: int) -> None:
        for table in tables.values():
            table.distinct().toArrow()

    spent, floor = in_turns(lambda _: fs.fit(**tables, model=model.model, threads=THREADS), collect)
    beside = "Spark collects the distinct rows; the local fit"
    add("fit", beside, spent, floor + in_python["read all"] + in_python["fit"])

    crowd = site.users[:BATCH]
    users = spark.createDataFrame(pl.DataFrame({"user_id": crowd}).to_arrow())

    def on_spark(**options) -> None:
        lists = fs.recommend(model, users, **options)
        lists.write.parquet(str(site.folder / "lists"), mode="overwrite")

    def least(**options) -> float:
        return seconds(lambda: _empty_job(spark, site, model.recommend(crowd, **options)))

    beside = "the local call, and an empty job"
    sending = in_python["save"] + THREADS * in_python["load"]
    add("a model's first batch", f"{beside}; save and load", seconds(on_spark), least() + sending)
    add("a batch", beside, seconds(on_spark), least())
    add("a batch, with why", beside, seconds(lambda: on_spark(why=True)), least(why=True))
    denied = site.folder / "denied.parquet"
    spent = seconds(lambda: on_spark(deny=spark.read.parquet(str(denied))))
    joining = seconds(lambda: spark.read.parquet(str(denied)).join(users, "user_id").toArrow())
    floor = least(deny=pl.read_parquet(denied)) + joining
    add("a batch, denying pairs", f"{beside}; a join", spent, floor)
