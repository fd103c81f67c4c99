"""From Spark DataFrames of events to a dataset, or a fitted model, on the driver."""

from functools import partial
from typing import Any

from folkwalk.data.dataset import Dataset
from folkwalk.data.normaliser import normalised
from folkwalk.data.schema import SCHEMA, TableName
from folkwalk.models.base import Model
from folkwalk.models.registry import as_model
from folkwalk.recommender import training
from folkwalk.recommender.recommender import Recommender
from folkwalk.runtime.threads import thread_budget
from folkwalk.spark.events import distinct_edges, known_columns, located
from folkwalk.spark.frames import is_spark


def dataset(
    saves: Any = None,
    tags: Any = None,
    friends: Any = None,
    items: Any = None,
    *,
    directed: bool = False,
    stem: str | None = None,
) -> Dataset:
    """`folkwalk.Dataset` for Spark DataFrames, which may be mixed with local tables.

    Spark checks the events and adds them up. Only the distinct edges reach the driver.
    """
    Dataset(directed=directed, stem=stem)  # refuses bad settings before any job runs
    tables: dict[TableName, Any] = dict(zip(SCHEMA, (saves, tags, friends, items), strict=True))
    events = {name: known_columns(name, each) for name, each in tables.items() if is_spark(each)}
    for name, each in events.items():
        edges = distinct_edges(name, each)
        if edges is not None:
            edges = normalised(name, edges, partial(located, f"{name}, added up", edges))
        tables[name] = edges
    return Dataset(*tables.values(), directed=directed, stem=stem)


def fit(
    saves: Any = None,
    tags: Any = None,
    friends: Any = None,
    items: Any = None,
    *,
    model: Model | type[Model] | None = None,
    directed: bool = False,
    stem: str | None = None,
    threads: int | None = None,
) -> Recommender:
    """`folkwalk.fit` on the `dataset` of these tables. It runs on `threads` of the driver."""
    budget, model = thread_budget(threads), as_model(model)  # refused before any job runs
    data = dataset(saves, tags, friends, items, directed=directed, stem=stem)
    return training.fit(data, model, threads=budget)
