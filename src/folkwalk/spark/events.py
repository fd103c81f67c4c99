"""Check events on the executors, by the rules of `Dataset`, and reduce them to distinct edges."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import DataType, FloatType, LongType, StringType, StructField, StructType

from folkwalk.data.normaliser import normalised
from folkwalk.data.rows import UNDATED
from folkwalk.data.schema import TableName
from folkwalk.errors import FolkwalkError, shown
from folkwalk.spark.frames import collected, selected
from folkwalk.spark.tasks import mapped

# A bad row comes back as text in this column. Were it raised, Spark would try the task again,
# and then bury the message in a Java stack trace.
PROBLEM = "problem"
_CONVERTED: dict[str, DataType] = {"weight": FloatType(), "timestamp": LongType()}


def known_columns(table: TableName, frame: DataFrame) -> DataFrame:
    """The columns that this table knows. A missing one is refused before any job runs."""
    return selected(table, frame, normalised(table, {name: [] for name in frame.columns}).columns)


def distinct_edges(table: TableName, events: DataFrame) -> pl.DataFrame | None:
    """Rows that make the same `Dataset` as the events do, or None if there are none."""
    if table == "saves" and "weight" not in events.columns:
        events = events.withColumn("weight", sql.lit(1.0))  # so that repeats are counted
    # Repeats of an item merge by rules of their own, which `Dataset` applies to the distinct rows.
    folds = {} if table == "items" else {"weight": sql.sum, "timestamp": sql.min}
    keys = [name for name in events.columns if name not in folds]
    totals = [folds[name](name).alias(name) for name in events.columns if name in folds]
    edges = (
        _checked(table, table, events).groupBy(keys).agg(sql.min(PROBLEM).alias(PROBLEM), *totals)
    )
    parts = []
    for part in collected(edges, keys):
        refuse(part[PROBLEM].min())
        parts.append(_dated(part.drop(PROBLEM)))
    return pl.concat(parts, rechunk=True) if parts else None


def check_ids(label: str, pairs: DataFrame) -> None:
    """Refuse a table of `user_id` and `item_id` that holds something other than ids."""
    refuse(_checked("saves", label, pairs).agg(sql.min(PROBLEM)).collect()[0][0])


def refuse(problem: object) -> None:
    if problem is not None:
        raise FolkwalkError(problem)


def located(label: str, rows: pl.DataFrame, row: int) -> str:
    """Spark's rows have no numbers, so a bad one is named by its ids."""
    ids = rows.select(pl.selectors.ends_with("_id")).row(row, named=True)
    place = " and ".join(f"{name} {shown(value)}" for name, value in ids.items())
    return f"{label}, at {place}"


def _checked(table: TableName, label: str, events: DataFrame) -> DataFrame:
    fields = [StructField(f.name, _CONVERTED.get(f.name, f.dataType)) for f in events.schema]
    schema = StructType([*fields, StructField(PROBLEM, StringType())])
    return mapped(events, partial(_check_batch, table, label), schema)


def _check_batch(table: TableName, label: str, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Convert weights and times, so that Spark adds and compares what `Dataset` would."""
    try:
        clean = normalised(table, rows, partial(located, label, rows))
    except FolkwalkError as error:
        yield pl.DataFrame({PROBLEM: [str(error)]})
    else:
        weight = clean["weight"].fill_null(1.0) if "weight" in clean else 1.0
        time = clean["timestamp"].to_physical().fill_null(UNDATED) if "timestamp" in clean else 0
        yield rows.with_columns(weight=weight, timestamp=time)


def _dated(edges: pl.DataFrame) -> pl.DataFrame:
    if "timestamp" not in edges:
        return edges
    return edges.with_columns(pl.col("timestamp").replace(UNDATED, None).cast(pl.Datetime("us")))
