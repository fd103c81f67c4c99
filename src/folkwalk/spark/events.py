"""Check events on the executors, by the rules of `Dataset`, and reduce them to distinct edges."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import DataType, FloatType, LongType, StringType, StructField, StructType

from folkwalk.data.checking import Checked
from folkwalk.data.frames import BadValueError, to_columns
from folkwalk.data.rows import UNDATED
from folkwalk.errors import FolkwalkError, shown
from folkwalk.spark.frames import collected, selected
from folkwalk.spark.tasks import mapped

# A bad row comes back as text in this column. Were it raised, Spark would try the task again,
# and then bury the message in a Java stack trace.
PROBLEM = "problem"
_CONVERTED: dict[str, DataType] = {"weight": FloatType(), "timestamp": LongType()}


def known_columns(table: str, frame: DataFrame) -> DataFrame:
    """The columns that this table knows. A missing one is refused before any job runs."""
    return selected(table, frame, to_columns(table, {name: [] for name in frame.columns}))


def distinct_edges(table: str, events: DataFrame) -> pl.DataFrame | None:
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


def located(label: str, rows: pl.DataFrame, error: BadValueError) -> str:
    """Spark's rows have no numbers, so a bad one is named by its ids."""
    ids = rows.select(pl.selectors.ends_with("_id")).row(error.row, named=True)
    place = " and ".join(f"{name} {shown(value)}" for name, value in ids.items())
    return f"{label}, at {place}: {error.problem}"


def _checked(table: str, label: str, events: DataFrame) -> DataFrame:
    fields = [StructField(f.name, _CONVERTED.get(f.name, f.dataType)) for f in events.schema]
    schema = StructType([*fields, StructField(PROBLEM, StringType())])
    return mapped(events, partial(_check_batch, table, label), schema)


def _check_batch(table: str, label: str, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Convert weights and times, so that Spark adds and compares what `Dataset` would."""
    checked = Checked(table, rows)
    try:
        for name in rows.columns:
            if name.endswith("_id"):
                checked.ids(name, required=(table, name) != ("tags", "user_id"))
            elif name == "available":
                checked.flags(name)
            elif name not in _CONVERTED:
                checked.text(name)
        weights, times = checked.weights(), checked.times()
    except BadValueError as error:
        yield pl.DataFrame({PROBLEM: [located(label, rows, error)]})
    else:
        yield rows.with_columns(
            weight=1.0 if weights is None else pl.Series(weights),
            timestamp=UNDATED if times is None else pl.Series(times),
        )


def _dated(edges: pl.DataFrame) -> pl.DataFrame:
    if "timestamp" not in edges:
        return edges
    return edges.with_columns(pl.col("timestamp").replace(UNDATED, None).cast(pl.Datetime("us")))
