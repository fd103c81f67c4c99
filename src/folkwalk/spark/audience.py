"""The users to score, as a DataFrame in which each carries their own allowed and denied items."""

from typing import Any

import polars as pl
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import FractionalType

from folkwalk.data.normaliser import id_pairs
from folkwalk.errors import FolkwalkError, shown
from folkwalk.recommender.ids import as_many, is_frame
from folkwalk.spark.events import check_ids
from folkwalk.spark.frames import collected, is_spark, selected, to_spark

_PAIR = ["user_id", "item_id"]


def distinct_users(users: DataFrame) -> DataFrame:
    return _having("users", users, ["user_id"]).distinct()


def split_filters(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that are the same for every user, and the tables of pairs that are not."""
    common, pairs = dict(options), {}
    for name in ("allow", "deny", "tagged"):
        given = options.get(name)
        if given is None:
            continue
        if name == "tagged" or not is_frame(given):
            # An iterator would not survive the journey.
            common[name] = as_many(given, "tag" if name == "tagged" else "item")
        elif is_spark(given) and given.columns == ["item_id"]:
            parts = collected(selected(name, given, given.columns).distinct(), given.columns)
            common[name] = [item for part in parts for item in part["item_id"]]
        else:
            pairs[name] = common.pop(name)
    return common, pairs


def with_pairs(users: DataFrame, name: str, pairs: Any) -> DataFrame:
    """Add a column `name` of each user's items, so that no executor needs the whole table."""
    pairs = _pairs(users.sparkSession, name, pairs)
    check_ids(name, pairs)
    lists = pairs.groupBy(_as_text(pairs, "user_id").alias("owner")).agg(
        sql.collect_set(_as_text(pairs, "item_id")).alias(name)
    )
    return users.join(lists, _as_text(users, "user_id") == sql.col("owner"), "left").drop("owner")


def pairs_of(users: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """In a task: the columns that `with_pairs` added, as tables of pairs again."""
    return {
        name: users.select("user_id", item_id=name).explode("item_id").drop_nulls()
        for name in users.columns
        if name != "user_id"
    }


def _pairs(session: SparkSession, name: str, pairs: Any) -> DataFrame:
    if is_spark(pairs):
        return _having(name, pairs, _PAIR)
    try:
        local = id_pairs(pairs)
    except FolkwalkError as error:
        raise FolkwalkError(f"{name} is not a table of pairs like saves: {error}") from None
    return to_spark(session, local)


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
    return ids.cast("string")
