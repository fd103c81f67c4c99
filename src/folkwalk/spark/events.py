"""Bring events to the driver with their repeats merged, and check ids on the executors."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import NumericType, StructType

from folkwalk.data import frames
from folkwalk.data.meanings import Meanings
from folkwalk.data.normaliser import as_kind, normalised
from folkwalk.data.schema import ALSO_ATTRIBUTES, MARKS, TableName, marks_of
from folkwalk.errors import FolkwalkError, shown
from folkwalk.spark.frames import collected, is_flat, selected
from folkwalk.spark.tasks import mapped

# A bad row comes back as text in this column. Were it raised, Spark would try the task again,
# and then bury the message in a Java stack trace.
PROBLEM = "problem"
_REPEATS, _TOTAL = "_repeats", "_total"
# Outside these, a weight is a dismissal, a return or a mistake, or its sum might not fit float32.
_PLAIN_WEIGHTS = 1e-20, 1e20


def known_columns(table: TableName, frame: DataFrame) -> DataFrame:
    """The columns that this table knows. A missing one is refused before any job runs."""
    known = frames.known_columns(table, frame.columns, marks_of(table))
    # A catalogue's status is an attribute too, under its own name.
    own = ALSO_ATTRIBUTES if table == "items" else ()
    names = [name if column.name in own else column.name for name, column in known.items()]
    if not (attributes := attribute_names(table, frame)):
        return selected(table, frame, known).toDF(*names)
    safe = {name: alias for alias, name in attributes.items()}
    frame = frame.toDF(*(safe.get(name, name) for name in frame.columns))
    return selected(table, frame, [*known, *attributes], attributes).toDF(*names, *attributes)


def attribute_names(table: TableName, frame: DataFrame) -> dict[str, str]:
    """A catalogue's other columns, by the names under which they travel: Spark trips on dots."""
    known = frames.known_columns(table, frame.columns, marks_of(table))
    others = [each for each in frame.schema if table == "items" and each.name not in known]
    return {f"_{place}": each.name for place, each in enumerate(others) if is_flat(each.dataType)}


def gathered(
    table: TableName, events: DataFrame, meanings: Meanings, *, add_up: bool
) -> pl.DataFrame | None:
    """Rows that make the same `Dataset` as the events do, or None if there are none.

    Equal rows travel once, with their number. If `add_up`, so do a pair's undated events of one
    kind, with the sum of their weights. Nothing else is merged, so a bad cell cannot hide.
    """
    add_up = add_up and table == "saves" and not _needs_screening(events)
    is_plain, weight = sql.lit(add_up), sql.lit(1.0)
    for name in {"timestamp", "rating", "title"} & {*events.columns}:
        is_plain &= events[name].isNull()
    if "weight" in events.columns:
        is_number = isinstance(events.schema["weight"].dataType, NumericType)
        weight = sql.coalesce(events["weight"].try_cast("float"), weight)
        is_plain &= sql.lit(is_number) & weight.between(*_PLAIN_WEIGHTS)
    marked = events.withColumn(_TOTAL, sql.when(is_plain, weight))
    if "weight" in events.columns:
        marked = marked.withColumn("weight", sql.when(sql.isnull(_TOTAL), sql.col("weight")))
    groups = marked.groupBy(*events.columns, sql.isnull(_TOTAL))
    totals = groups.agg(sql.count("*").alias(_REPEATS), sql.sum(_TOTAL).alias(_TOTAL))
    parts = collected(totals.select(*events.columns, _REPEATS, _TOTAL), events.columns)
    rows = [_spelled_out(table, part, meanings) for part in parts]
    return pl.concat(rows, how="diagonal_relaxed", rechunk=True) if rows else None


def _needs_screening(events: DataFrame) -> bool:
    """Rows that are left out are counted, and weighed against the rest, one by one."""
    guest = sql.coalesce(sql.trim(events["user_id"].cast("string")), sql.lit("")) == ""
    return any(mark.name in events.columns for mark in MARKS) or not events.where(guest).isEmpty()


def _spelled_out(table: TableName, rows: pl.DataFrame, meanings: Meanings) -> pl.DataFrame:
    repeats, total = rows[_REPEATS], rows[_TOTAL]
    rows = rows.drop(_REPEATS, _TOTAL)
    if total.count():
        merged = total.is_not_null()
        if "event" in rows:  # the notes count ignored events one by one
            kinds = rows["event"].cast(pl.String)
            ignored = [
                k for k in kinds.unique() if k and meanings.of(as_kind(k) or "") == "ignored"
            ]
            merged &= ~kinds.is_in(ignored).fill_null(False)
        weights = [total, "weight"] if "weight" in rows else [total]
        rows = rows.with_columns(weight=pl.coalesce(weights))
        repeats = repeats.set(merged, 1)
    if table != "saves" or repeats.max() == 1:
        return rows
    return rows[np.repeat(np.arange(len(rows)), repeats.to_numpy())]


def check_ids(label: str, pairs: DataFrame) -> None:
    """Refuse a table of `user_id` and `item_id` that holds something other than ids."""
    problems = mapped(pairs, partial(_problems, label), StructType().add(PROBLEM, "string"))
    refuse(problems.agg(sql.min(PROBLEM)).collect()[0][0])


def _problems(label: str, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    try:
        normalised("saves", rows, partial(located, label, rows))
    except FolkwalkError as error:
        yield pl.DataFrame({PROBLEM: [str(error)]})


def refuse(problem: object) -> None:
    if problem is not None:
        raise FolkwalkError(problem)


def located(label: str, rows: pl.DataFrame, row: int) -> str:
    """Spark's rows have no numbers, so a bad one is named by its ids."""
    ids = rows.select(pl.selectors.ends_with("_id")).row(row, named=True)
    place = " and ".join(f"{name} {shown(value)}" for name, value in ids.items())
    return f"{label}, at {place}"
