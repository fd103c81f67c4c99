"""The users to score, as a DataFrame in which each carries their own rows of the options."""

from typing import Any

import polars as pl
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import FractionalType, TimestampType

from folkwalk.data.feedback import recent_events
from folkwalk.data.normaliser import id_pairs
from folkwalk.data.schema import FEEDBACK, SCHEMA
from folkwalk.data.usual_names import simplify
from folkwalk.errors import FolkwalkError, shown
from folkwalk.options import OPTIONS
from folkwalk.recommender.ids import as_many, is_frame
from folkwalk.spark.events import check_ids
from folkwalk.spark.frames import collected, is_spark, selected, to_spark

_PAIR = ["user_id", "item_id"]
_ISO = "yyyy-MM-dd'T'HH:mm:ss.SSSSSSxxx"


def distinct_users(users: DataFrame) -> DataFrame:
    return _having("users", users, ["user_id"]).distinct()


def split_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that are the same for every user, and the tables whose rows have a user."""
    common, tables = dict(options), {}
    for name, (form, _) in OPTIONS.items():
        if (given := options.get(name)) is None or form not in ("items", "tags", "events"):
            continue
        if form == "tags" or (form == "items" and not is_frame(given)):
            common[name] = as_many(given, form[:-1])  # an iterator would not survive the journey
        elif form == "items" and is_spark(given) and given.columns == ["item_id"]:
            parts = collected(selected(name, given, given.columns).distinct(), given.columns)
            common[name] = [item for part in parts for item in part["item_id"]]
        else:
            tables[name] = common.pop(name)
    return common, tables


def with_table(users: DataFrame, name: str, table: Any) -> DataFrame:
    """Add a column `name` of each user's rows, so that no executor needs the whole table."""
    table = _in_spark(users.sparkSession, name, table)
    check_ids(name, table.select(_PAIR))
    own = sql.struct(*(column for column in table.columns if column != "user_id"))
    lists = table.groupBy(_as_text(table, "user_id").alias("owner")).agg(
        sql.collect_list(own).alias(name)
    )
    return users.join(lists, _as_text(users, "user_id") == sql.col("owner"), "left").drop("owner")


def tables_of(users: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """In a task: the columns that `with_table` added, as tables again."""
    return {
        name: users.select("user_id", name).drop_nulls().explode(name).unnest(name)
        for name in users.columns
        if name != "user_id"
    }


def _in_spark(session: SparkSession, name: str, table: Any) -> DataFrame:
    events = OPTIONS[name].form == "events"
    if is_spark(table):
        more = [c.name for c in SCHEMA["saves"] if events and c.name in table.columns]
        more += [c for c in table.columns if events and simplify(c) in FEEDBACK.usual_names]
        rows = _having(name, table, list(dict.fromkeys(_PAIR + more)))
        # Spark labels times with its own zone, which polars may not know.
        zoned = [f.name for f in rows.schema if isinstance(f.dataType, TimestampType)]
        return rows.withColumns({column: sql.date_format(column, _ISO) for column in zoned})
    try:
        local = recent_events(table) if events else id_pairs(table)
    except FolkwalkError as error:
        raise FolkwalkError(f"{name} is not a table of pairs like saves: {error}") from None
    return to_spark(session, local.with_columns(pl.selectors.datetime().dt.to_string()))


def _having(label: str, frame: DataFrame, names: list[str]) -> DataFrame:
    for name in names:
        if name not in frame.columns:
            found = ", ".join(map(shown, frame.columns[:12]))
            raise FolkwalkError(f'{label} has no column "{name}" (it has {found}); rename one.')
    return selected(label, frame, names)


def _as_text(frame: DataFrame, name: str) -> Column:
    """Ids in the one form in which 7, 7.0 and "7" are equal, and "007" is not."""
    ids = sql.col(name)
    if isinstance(frame.schema[name].dataType, FractionalType):
        ids = ids.try_cast("decimal(38, 0)")
    return sql.trim(ids.cast("string"))
