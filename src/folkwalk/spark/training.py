"""From Spark DataFrames of events to a dataset, or a fitted model, on the driver."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import polars as pl

from folkwalk.data.dataset import Dataset, unused_note
from folkwalk.data.normaliser import normalised
from folkwalk.data.rows import Meaning
from folkwalk.data.schema import SCHEMA, TableName
from folkwalk.models.base import Model
from folkwalk.models.registry import as_model
from folkwalk.recommender import training
from folkwalk.recommender.recommender import Recommender
from folkwalk.runtime.threads import thread_budget
from folkwalk.spark.events import attribute_names, gathered, known_columns, located
from folkwalk.spark.frames import is_spark


def dataset(
    saves: Any = None,
    tags: Any = None,
    friends: Any = None,
    items: Any = None,
    *,
    directed: bool = False,
    stem: str | None = None,
    events: Mapping[str, Meaning] | None = None,
    min_weight: float | None = None,
    include_private: bool = False,
) -> Dataset:
    """`folkwalk.Dataset` for Spark DataFrames, which may be mixed with local tables.

    Spark adds up the repeats that lose nothing by it. Every other event reaches the driver.
    """
    make = partial(Dataset, directed=directed, stem=stem, events=events, min_weight=min_weight)
    meanings = make().contents.meanings  # refuses bad settings before any job runs
    tables: dict[TableName, Any] = dict(zip(SCHEMA, (saves, tags, friends, items), strict=True))
    spread = {name: known_columns(name, each) for name, each in tables.items() if is_spark(each)}
    for name, frame in spread.items():
        attributes, columns = attribute_names(name, tables[name]), tables[name].columns
        # No attribute is binary, so the rest count as unused.
        rest = {c: pl.Series(dtype=pl.Binary) for c in columns if c not in attributes.values()}
        unused_note(name, rest)
        rows = gathered(name, frame, meanings, add_up=min_weight is None)
        if rows is not None:
            rows = rows.rename(attributes)
            checked = normalised(name, rows, partial(located, name, rows), unscreened=True)
            # An attribute's list would not survive being normalised twice.
            rows = rows if name == "items" else checked
        tables[name] = rows
    return make(*tables.values(), include_private=include_private)


def fit(
    saves: Any = None,
    tags: Any = None,
    friends: Any = None,
    items: Any = None,
    *,
    model: Model | type[Model] | None = None,
    directed: bool = False,
    stem: str | None = None,
    events: Mapping[str, Meaning] | None = None,
    min_weight: float | None = None,
    include_private: bool = False,
    threads: int | None = None,
) -> Recommender:
    """`folkwalk.fit` on the `dataset` of these tables. It runs on `threads` of the driver."""
    budget, model = thread_budget(threads), as_model(model)  # refused before any job runs
    data = dataset(
        saves,
        tags,
        friends,
        items,
        directed=directed,
        stem=stem,
        events=events,
        min_weight=min_weight,
        include_private=include_private,
    )
    return training.fit(data, model, threads=budget)
