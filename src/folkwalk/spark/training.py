"""From Spark DataFrames of events to a dataset, or a fitted model, on the driver."""

from typing import Any

from folkwalk.data.dataset import Dataset
from folkwalk.data.frames import BadValueError
from folkwalk.errors import FolkwalkError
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
    tables = {"saves": saves, "tags": tags, "friends": friends, "items": items}
    events = {name: known_columns(name, each) for name, each in tables.items() if is_spark(each)}
    edges = {name: distinct_edges(name, each) for name, each in events.items()}
    try:
        return Dataset(**(tables | edges), directed=directed, stem=stem)
    except BadValueError as error:
        totals = edges.get(error.table)
        if totals is None:
            raise
        raise FolkwalkError(located(f"{error.table}, added up", totals, error)) from None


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
