"""Spark, on two executors of one core, beside the local call and an empty job of the same shape."""

from collections.abc import Callable
from functools import cache

import polars as pl
from pyspark.sql import DataFrame, SparkSession

import folkwalk as fw
import folkwalk.spark as fs
from benchmarks.common import THREADS, seconds
from benchmarks.features.questions import BATCH
from benchmarks.features.site import MIDDLE, RULES, Site


def _empty_job(users: DataFrame, site: Site) -> None:
    """Deal the ids out to the cores, pass them through Python, and write them."""
    ids = users.repartition(THREADS, "user_id").mapInArrow(lambda batches: batches, users.schema)
    ids.write.parquet(str(site.folder / "floor"), mode="overwrite")


def _tables(spark: SparkSession, site: Site) -> dict[str, DataFrame]:
    return {name: spark.read.parquet(str(site.files / f"{name}.parquet")) for name in site.tables}


@cache
def _collecting_seconds(spark: SparkSession, site: Site) -> float:
    tables = _tables(spark, site).values()
    return min(seconds(lambda: [each.distinct().toArrow() for each in tables]) for _ in range(2))


def warm_up(spark: SparkSession, site: Site) -> None:
    """Starting Java's compiler and Python's workers is Spark's cost, and is paid once."""
    for _ in range(2):
        model = fs.fit(**_tables(spark, site))
        users = spark.createDataFrame(model.users.to_frame().to_arrow())
        lists = fs.recommend(model, users, why=True, deny=_tables(spark, site)["saves"])
        lists.write.parquet(str(site.folder / "lists"), mode="overwrite")
        _empty_job(users, site)


def measure(
    spark: SparkSession,
    site: Site,
    model: fw.Recommender,
    in_python: dict[str, float],
    add: Callable[[str, str, float, float], None],
) -> None:
    tables = _tables(spark, site)
    spent = seconds(lambda: fs.fit(**tables, model=model.model, threads=THREADS))
    floor = _collecting_seconds(spark, site) + in_python["read all"] + in_python["fit"]
    add("fit", "Spark collects the distinct rows; the local read and fit", spent, floor)

    crowd = site.users[:BATCH]
    users = spark.createDataFrame(pl.DataFrame({"user_id": crowd}).to_arrow())

    def on_spark(**options) -> None:
        lists = fs.recommend(model, users, **options)
        lists.write.parquet(str(site.folder / "lists"), mode="overwrite")

    def least(**options) -> float:
        return seconds(lambda: (model.recommend(crowd, **options), _empty_job(users, site)))

    beside = "the local call, and an empty job"
    spent = seconds(on_spark)
    copy = site.folder / f"{site.size}-{model.model.name}.bin"
    sending = seconds(lambda: (model.save(copy), spark.sparkContext.addFile(str(copy))))
    add("a model's first batch", f"{beside}; save and send", spent, sending + least())
    add("a batch", beside, seconds(on_spark), least())
    options = {"why": True, "allow": site.items[::2], "tagged": site.tags[::2], "since": MIDDLE}
    add(
        "a batch, with why and filters",
        beside,
        seconds(lambda: on_spark(**options)),
        least(**options),
    )
    rules = {rule: each for rules in RULES.values() for rule, each in rules.items()}
    add("a batch, with every rule", beside, seconds(lambda: on_spark(**rules)), least(**rules))
    recent = pl.DataFrame([row for n, id in enumerate(crowd) for row in site.events(id, n, "view")])
    spent = seconds(lambda: on_spark(recent=spark.createDataFrame(recent.to_arrow())))
    joining = seconds(
        lambda: spark.createDataFrame(recent.to_arrow()).join(users, "user_id").toArrow()
    )
    add("a batch, with recent events", f"{beside}; a join", spent, least(recent=recent) + joining)
    denied = site.folder / "denied.parquet"
    spent = seconds(lambda: on_spark(deny=spark.read.parquet(str(denied))))
    joining = seconds(lambda: spark.read.parquet(str(denied)).join(users, "user_id").toArrow())
    floor = least(deny=pl.read_parquet(denied)) + joining
    add("a batch, denying pairs", f"{beside}; a join", spent, floor)
