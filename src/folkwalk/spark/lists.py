"""Lists for many users, made on the executors by the same code as a local call."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any, Unpack

import polars as pl
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from folkwalk.errors import FolkwalkError, UnknownIdError, whole_number
from folkwalk.options import ListOptions
from folkwalk.recommender.ids import Ids, OnUnknown, look_up
from folkwalk.recommender.overlay import Recent
from folkwalk.recommender.recommender import Recommender
from folkwalk.recommender.training import load
from folkwalk.spark.audience import distinct_users, split_options, tables_of, with_table
from folkwalk.spark.events import PROBLEM, refuse
from folkwalk.spark.frames import is_spark, spark_schema, to_spark
from folkwalk.spark.model_files import received, ship
from folkwalk.spark.tasks import mapped

_TASKS_A_CORE = 4  # so that no core idles for long while the last task ends
_FEWEST_USERS_A_TASK = 5_000  # fewer take less time than the task does to start
_MOST_USERS_A_TASK = 50_000  # bounds the work that is lost with an executor


def recommend(
    model: Recommender | str | os.PathLike[str],
    users: DataFrame | Ids,
    k: int = 10,
    *,
    on_unknown: OnUnknown = "error",
    partitions: int | None = None,
    **options: Unpack[ListOptions],
) -> DataFrame:
    """`Recommender.recommend` as a Spark DataFrame, in which `rank` gives each list's order.

    The options and the users are checked at once. The lists are made when the result is used.

    Args:
        model: A fitted model, or the path of a saved one on the driver.
        users: A Spark DataFrame with a `user_id` column, or ids, such as `model.users`.
        partitions: How many tasks share the work. By default it follows the cluster's cores.
        options: As for a local call. `allow` and `deny` may also be Spark DataFrames, of
            `user_id` and `item_id`, or of `item_id` alone. So may `recent`.
    """
    if partitions is not None:
        whole_number("partitions", partitions, 1)
    if not isinstance(model, Recommender):
        model = load(model)
    common, tables = split_options({"k": k, "on_unknown": on_unknown, **options})
    columns = next(model.recommend_in_batches([], **common))

    if is_spark(users):
        audience = distinct_users(users)
    else:
        # Whether an unknown user is a session shows only once `recent` is joined.
        ids = look_up(
            model.view, "user", users, "popular" if "recent" in tables else on_unknown
        ).ids
        audience = to_spark(_active_session(), ids.to_frame("user_id"))
        count, columns = len(ids), columns.cast({"user_id": ids.dtype})
    shipped = ship(model, audience.sparkSession.sparkContext)
    for name, table in tables.items():
        audience = with_table(audience, name, table)
    if is_spark(users) or "recent" in tables:
        askers = audience.select("user_id", *tables.keys() & {"recent"})
        count, text_ids = _checked(askers, shipped, on_unknown)
        columns = columns.cast({"user_id": pl.String} if text_ids else {})
    cores = audience.sparkSession.sparkContext.defaultParallelism
    share = count // cores
    turns = max(1, min(_TASKS_A_CORE, share // _FEWEST_USERS_A_TASK), share // _MOST_USERS_A_TASK)
    tasks = partitions or cores * turns
    # A row of ids is tiny beside the work that it stands for, so Spark alone would make one task.
    # Users with neighbouring ids lie together in the model, so ranges are faster than hashes.
    spread = audience.repartitionByRange(int(tasks), "user_id").sortWithinPartitions("user_id")
    return mapped(spread, partial(_lists, shipped, common), spark_schema(columns))


def _lists(shipped: str, options: dict[str, Any], users: pl.DataFrame) -> Iterator[pl.DataFrame]:
    options = options | tables_of(users)
    return received(shipped).recommend_in_batches(users["user_id"], **options)


def _checked(users: DataFrame, shipped: str, on_unknown: OnUnknown) -> tuple[int, bool]:
    """Refuse users as a local call would. Count them, and say whether their ids return as text."""
    schema = StructType().add(PROBLEM, "string").add("unknown", "string")
    schema = schema.add("text", "boolean").add("count", "long")
    findings = mapped(users, partial(_check, shipped, on_unknown), schema)
    found = pl.DataFrame(findings.toArrow())  # a row for each batch of users
    problem, unknown, text = found.drop("count").max().row(0)
    refuse(problem)
    if unknown is not None:
        raise UnknownIdError(unknown)
    return int(found["count"].sum()), bool(text)


def _check(shipped: str, on_unknown: OnUnknown, users: pl.DataFrame) -> Iterator[pl.DataFrame]:
    view, events = received(shipped).view, tables_of(users).get("recent")
    try:
        sessions = None if events is None else Recent(view, events).users
        ids = look_up(view, "user", users["user_id"], on_unknown, sessions).ids
    except UnknownIdError as error:
        yield pl.DataFrame({"unknown": [str(error)]})
    except FolkwalkError as error:
        yield pl.DataFrame({PROBLEM: [f"users: {error}"]})
    else:
        yield pl.DataFrame({"text": [ids.dtype == pl.String], "count": [len(ids)]})


def _active_session() -> SparkSession:
    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        raise FolkwalkError(
            "No Spark session is running; start one with SparkSession.builder.getOrCreate()."
        ) from None
